ppl_add_layer(Effects PPLData PPLDistributions)
