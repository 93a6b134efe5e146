"""`--assist`: borrows from a pretrained transformer, as a teacher and as a second stage."""
