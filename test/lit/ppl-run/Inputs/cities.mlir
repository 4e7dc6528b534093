// A level for each city, seen with unit noise. The prior is so wide that the posterior of a level is
// normal round its mean, with a variance of 1 over its number of rows.
ppl.model @cities version 1 {
  %city = ppl.data "city" : tensor<?xi64>
  %n = ppl.size %city[0] : tensor<?xi64>
  %cities = ppl.plate "cities" size 2 dim -1
  %wide = ppl.dist Normal(loc = 0.0, scale = 100.0)
  %level = ppl.sample "level" from %wide in %cities : tensor<2xf64>

  %rows = ppl.plate "rows" size %n dim -1
  %loc = ppl.gather %level[%city] axis 0 : tensor<2xf64>[tensor<?xi64>] -> tensor<?xf64>
  %noise = ppl.dist Normal(loc = %loc : tensor<?xf64>, scale = 1.0)
  %y = ppl.sample "y" from %noise in %rows : tensor<?xf64>
}
