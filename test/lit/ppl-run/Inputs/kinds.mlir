// Every kind of site, in two plates that cross.
ppl.model @kinds version 1 {
  %I = ppl.data "I" : tensor<i64>
  %seen = ppl.data "seen" : tensor<?x3xi1>
  %answers = ppl.data "answers" : tensor<?x3xf64>
  %item = ppl.plate "item" size %I dim -2
  %person = ppl.plate "person" size 3 dim -1

  %one = arith.constant dense<1.0> : tensor<f64>
  %positive = ppl.support positive()
  %top = ppl.param "top" (%one : tensor<f64>) support %positive : tensor<f64>
  %below = ppl.dist Uniform(low = 0.0, high = %top : tensor<f64>)
  %spread = ppl.sample "spread" from %below : tensor<f64>
  %t = ppl.dist StudentT(df = 3.0, scale = %spread : tensor<f64>)
  %folded = ppl.dist Folded(base = %t : !ppl.dist)
  %skill = ppl.sample "skill" from %folded in %person : tensor<3xf64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %ease = ppl.sample "ease" from %normal in %item : tensor<?x1xf64>
  %cost = arith.negf %ease : tensor<?x1xf64>
  ppl.factor "penalty" (%cost : tensor<?x1xf64>) in %item

  %skills = ppl.broadcast %skill sizes(%I) : tensor<3xf64> -> tensor<?x3xf64>
  %eases = ppl.broadcast %ease sizes(%I) : tensor<?x1xf64> -> tensor<?x3xf64>
  %sum = arith.addf %skills, %eases : tensor<?x3xf64>
  %odds = ppl.deterministic "odds" (%sum : tensor<?x3xf64>) in %item, %person : tensor<?x3xf64>
  %coin = ppl.dist Bernoulli(logits = %odds : tensor<?x3xf64>)
  %y = ppl.sample "y" from %coin in %item, %person observed(%answers : tensor<?x3xf64>)
      mask(%seen : tensor<?x3xi1>) : tensor<?x3xf64>

  %ones = arith.constant dense<1.0> : tensor<4xf64>
  %flat = ppl.dist Dirichlet(concentration = %ones : tensor<4xf64>)
  %shares = ppl.sample "shares" from %flat : tensor<4xf64>
  %pick = ppl.dist Categorical(probs = %shares : tensor<4xf64>)
  %choice = ppl.sample "choice" from %pick : tensor<i64>
}
