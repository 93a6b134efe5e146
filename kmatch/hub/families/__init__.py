"""The model families that kmatch reads. Each is one file, and an entry in `FAMILIES`."""

from kmatch.hub.families import bert, distilbert, roberta, xlm_roberta

FAMILIES = {
    module.FAMILY.model_type: module.FAMILY for module in (bert, distilbert, roberta, xlm_roberta)
}
