"""Tables: file formats in and out, and the records that they hold."""
