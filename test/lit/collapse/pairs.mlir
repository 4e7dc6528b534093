// Each pair with y = 1, and a hyperparameter h = 2.5.
// RUN: split-file %s %t
// RUN: ppl-opt %t/Bernoulli.mlir --ppl-collapse=sites=z | ppl-run density - --at %t/point.json | FileCheck %s --check-prefix=BERNOULLI
// RUN: ppl-opt %t/Binomial.mlir --ppl-collapse=sites=z | ppl-run density - --at %t/point.json | FileCheck %s --check-prefix=BINOMIAL
// RUN: ppl-opt %t/Poisson.mlir --ppl-collapse=sites=z | ppl-run density - --at %t/point.json | FileCheck %s --check-prefix=POISSON
// RUN: ppl-opt %t/Exponential.mlir --ppl-collapse=sites=z | ppl-run density - --at %t/point.json | FileCheck %s --check-prefix=EXPONENTIAL
// RUN: ppl-opt %t/Categorical.mlir --ppl-collapse=sites=z | ppl-run density - --at %t/point.json | FileCheck %s --check-prefix=CATEGORICAL
// RUN: ppl-opt %t/Normal.mlir --ppl-collapse=sites=z | ppl-run density - --at %t/point.json | FileCheck %s --check-prefix=NORMAL

//--- point.json
{"h": 2.5}

//--- Bernoulli.mlir
// The marginal is h / (h + 3).
// BERNOULLI: {"log_density": -0.788457{{[0-9]*}}, "gradient": {"h": 0.218181{{[0-9]*}}}}
ppl.model @m {
  %one = arith.constant dense<1.0> : tensor<f64>
  %positive = ppl.support positive()
  %flat = ppl.dist ImproperUniform(support = %positive : !ppl.support)
  %h = ppl.sample "h" from %flat : tensor<f64>
  %prior = ppl.dist Beta(concentration1 = %h : tensor<f64>, concentration0 = 3.0)
  %z = ppl.sample "z" from %prior : tensor<f64>
  %likelihood = ppl.dist Bernoulli(probs = %z : tensor<f64>)
  %y = ppl.sample "y" from %likelihood observed(%one : tensor<f64>) : tensor<f64>
}

//--- Binomial.mlir
// The marginal is 2 h / ((h + 1) (h + 2)).
// BINOMIAL: {"log_density": -1.147402{{[0-9]*}}, "gradient": {"h": -0.107936{{[0-9]*}}}}
ppl.model @m {
  %one = arith.constant dense<1.0> : tensor<f64>
  %positive = ppl.support positive()
  %flat = ppl.dist ImproperUniform(support = %positive : !ppl.support)
  %h = ppl.sample "h" from %flat : tensor<f64>
  %prior = ppl.dist Beta(concentration1 = %h : tensor<f64>, concentration0 = 1.0)
  %z = ppl.sample "z" from %prior : tensor<f64>
  %likelihood = ppl.dist Binomial(total_count = 2, probs = %z : tensor<f64>)
  %y = ppl.sample "y" from %likelihood observed(%one : tensor<f64>) : tensor<f64>
}

//--- Poisson.mlir
// The marginal is h / (h + 1)².
// POISSON: {"log_density": -1.589235{{[0-9]*}}, "gradient": {"h": -0.171428{{[0-9]*}}}}
ppl.model @m {
  %one = arith.constant dense<1.0> : tensor<f64>
  %positive = ppl.support positive()
  %flat = ppl.dist ImproperUniform(support = %positive : !ppl.support)
  %h = ppl.sample "h" from %flat : tensor<f64>
  %prior = ppl.dist Gamma(concentration = 1.0, rate = %h : tensor<f64>)
  %z = ppl.sample "z" from %prior : tensor<f64>
  %likelihood = ppl.dist Poisson(rate = %z : tensor<f64>)
  %y = ppl.sample "y" from %likelihood observed(%one : tensor<f64>) : tensor<f64>
}

//--- Exponential.mlir
// The marginal is 2 h² / (h + 1)³.
// EXPONENTIAL: {"log_density": -1.232560{{[0-9]*}}, "gradient": {"h": -0.057142{{[0-9]*}}}}
ppl.model @m {
  %one = arith.constant dense<1.0> : tensor<f64>
  %positive = ppl.support positive()
  %flat = ppl.dist ImproperUniform(support = %positive : !ppl.support)
  %h = ppl.sample "h" from %flat : tensor<f64>
  %prior = ppl.dist Gamma(concentration = 2.0, rate = %h : tensor<f64>)
  %z = ppl.sample "z" from %prior : tensor<f64>
  %likelihood = ppl.dist Exponential(rate = %z : tensor<f64>)
  %y = ppl.sample "y" from %likelihood observed(%one : tensor<f64>) : tensor<f64>
}

//--- Categorical.mlir
// The marginal is 1 / (h + 1).
// CATEGORICAL: {"log_density": -1.252762{{[0-9]*}}, "gradient": {"h": -0.285714{{[0-9]*}}}}
ppl.model @m {
  %one = arith.constant dense<1.0> : tensor<f64>
  %positive = ppl.support positive()
  %flat = ppl.dist ImproperUniform(support = %positive : !ppl.support)
  %h = ppl.sample "h" from %flat : tensor<f64>
  %a = ppl.reshape %h : tensor<f64> -> tensor<1xf64>
  %b = ppl.reshape %one : tensor<f64> -> tensor<1xf64>
  %both = ppl.assemble %a, %b axis 0 at 0, 1 : tensor<1xf64>, tensor<1xf64> -> tensor<2xf64>
  %prior = ppl.dist Dirichlet(concentration = %both : tensor<2xf64>)
  %z = ppl.sample "z" from %prior : tensor<2xf64>
  %likelihood = ppl.dist Categorical(probs = %z : tensor<2xf64>)
  %y = ppl.sample "y" from %likelihood observed(%one : tensor<f64>) : tensor<f64>
}

//--- Normal.mlir
// The marginal is Normal(1 | h, 5).
// NORMAL: {"log_density": -2.573376{{[0-9]*}}, "gradient": {"h": -0.0{{(6|599999)[0-9]*}}}}
ppl.model @m {
  %one = arith.constant dense<1.0> : tensor<f64>
  %positive = ppl.support positive()
  %flat = ppl.dist ImproperUniform(support = %positive : !ppl.support)
  %h = ppl.sample "h" from %flat : tensor<f64>
  %prior = ppl.dist Normal(loc = %h : tensor<f64>, scale = 4.0)
  %z = ppl.sample "z" from %prior : tensor<f64>
  %likelihood = ppl.dist Normal(loc = %z : tensor<f64>, scale = 3.0)
  %y = ppl.sample "y" from %likelihood observed(%one : tensor<f64>) : tensor<f64>
}
