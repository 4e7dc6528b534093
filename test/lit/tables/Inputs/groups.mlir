// y ~ Normal(a[g], 1), with one a for each label of g.
ppl.model @groups version 1 {
  %g = ppl.data "g" : tensor<?xi64>
  %J = ppl.data "g_count" : tensor<i64>
  %N = ppl.size %g[0] : tensor<?xi64>
  %group = ppl.plate "group" size %J dim -1
  %prior = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %a = ppl.sample "a" from %prior in %group : tensor<?xf64>
  %mean = ppl.gather %a[%g] axis 0 : tensor<?xf64>[tensor<?xi64>] -> tensor<?xf64>
  %row = ppl.plate "row" size %N dim -1
  %noise = ppl.dist Normal(loc = %mean : tensor<?xf64>, scale = 1.0)
  %y = ppl.sample "y" from %noise in %row : tensor<?xf64>
}
