// The model of schools.cpp, by hand and non-centred. The data fixes each `?`, so it fits any number of
// schools. The site y has no value yet; a pass observes it:
//
//   ppl-opt examples/schools.mlir --ppl-condition="sites=y" |
//     ppl-run density - --data examples/schools.json --at examples/point.json --unconstrained

ppl.model @schools version 1 {
  // The standard error of each school's estimate.
  %sigma = ppl.data "sigma" : tensor<?xf64>
  %J = ppl.size %sigma[0] : tensor<?xf64>

  // The mean effect, and its spread between schools.
  %mu_prior = ppl.dist Normal(loc = 0.0, scale = 5.0)
  %mu = ppl.sample "mu" from %mu_prior : tensor<f64>
  %tau_prior = ppl.dist HalfCauchy(scale = 5.0)
  %tau = ppl.sample "tau" from %tau_prior : tensor<f64>

  // A site in this plate has one independent element for each school.
  %school = ppl.plate "school" size %J dim -1
  %standard = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %standard in %school : tensor<?xf64>

  // theta = mu + tau * z. Arithmetic takes operands of one shape, so the scalars are broadcast.
  %mus = ppl.broadcast %mu sizes(%J) : tensor<f64> -> tensor<?xf64>
  %taus = ppl.broadcast %tau sizes(%J) : tensor<f64> -> tensor<?xf64>
  %offset = arith.mulf %taus, %z : tensor<?xf64>
  %effect = arith.addf %mus, %offset : tensor<?xf64>
  %theta = ppl.deterministic "theta" (%effect : tensor<?xf64>) in %school : tensor<?xf64>

  %estimate = ppl.dist Normal(loc = %theta : tensor<?xf64>, scale = %sigma : tensor<?xf64>)
  %y = ppl.sample "y" from %estimate in %school : tensor<?xf64>
}
