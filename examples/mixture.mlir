// Two normal components with equal weights. Each row's component is summed out.
ppl.model @mixture version 1 {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %wide = ppl.dist Normal(loc = 0.0, scale = 10.0)
  %components = ppl.plate "components" size 2 dim -1
  %mu = ppl.sample "mu" from %wide in %components : tensor<2xf64>

  %rows = ppl.plate "rows" size %n dim -1
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %z = ppl.sample "z" from %coin in %rows enumerate : tensor<?xf64>
  %loc = ppl.gather %mu[%z] axis 0 : tensor<2xf64>[tensor<?xf64>] -> tensor<?xf64>
  %noise = ppl.dist Normal(loc = %loc : tensor<?xf64>, scale = 1.0)
  %seen = ppl.sample "y" from %noise in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
}
