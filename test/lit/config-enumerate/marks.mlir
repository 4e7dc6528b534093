// RUN: ppl-opt %s --ppl-config-enumerate | FileCheck %s --check-prefix=ALL --implicit-check-not=enumerate
// ALL: ppl.sample "a" {{.+}} enumerate
// ALL: ppl.sample "b" {{.+}} enumerate
// RUN: ppl-opt %s --ppl-config-enumerate=sites=b | FileCheck %s --check-prefix=ONE --implicit-check-not=enumerate
// ONE: ppl.sample "b" {{.+}} enumerate
// RUN: not ppl-opt %s --ppl-config-enumerate=sites=count 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: the model has no latent site 'count' with a finite support
// RUN: not ppl-opt %s --ppl-unconstrain 2>&1 | FileCheck %s --check-prefix=ADVICE
// ADVICE: site 'a': the site is discrete {{.+}} --ppl-config-enumerate

ppl.model @marks {
  %one = arith.constant dense<1.0> : tensor<f64>
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %a = ppl.sample "a" from %coin : tensor<f64>
  %seen = ppl.sample "seen" from %coin observed(%one : tensor<f64>) : tensor<f64>
  %counts = ppl.dist Poisson(rate = 1.0)
  %count = ppl.sample "count" from %counts : tensor<f64>
  ppl.scan %t < 3 {
    %b = ppl.sample "b" from %coin : tensor<f64>
    ppl.yield
  }
}
