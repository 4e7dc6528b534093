ppl_add_layer(Bridge PPLDialect)
