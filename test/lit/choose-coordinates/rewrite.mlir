// DEFINE: %{opt} = ppl-opt %s -split-input-file --ppl-unconstrain
// RUN: %{opt} --ppl-choose-coordinates | FileCheck %s
// RUN: %{opt} --ppl-choose-coordinates=function=restore | FileCheck %s --check-prefix=RESTORE
// RUN: %{opt} --ppl-choose-coordinates=function=survey | FileCheck %s --check-prefix=SURVEY

// CHECK-LABEL: @centred
// CHECK-SAME:  ppl.coordinates = ["'a' is sampled in coordinates that follow 'tau'."]
// CHECK:       ppl.input "tau"
// CHECK:       ppl.input "a" : tensor<3xf64>
// CHECK:       ppl.input "curvature of a" : tensor<3xf64>
// CHECK:       ppl.input "slope of a" : tensor<3xf64>
// CHECK:       math.sqrt
// CHECK:       ppl.sample "a" {{.+}} trusted
// CHECK:       ppl.factor "log Jacobian of the coordinates"

// RESTORE-LABEL: @centred
// RESTORE-NOT:   ppl.sample
// RESTORE:       ppl.output "tau"
// RESTORE:       ppl.output "a"
// RESTORE:       ppl.objective

// SURVEY-LABEL: @centred
// SURVEY:       ppl.input "gradient by a"
// SURVEY:       ppl.output "a"
// SURVEY:       ppl.output "weight of a"
// SURVEY:       ppl.output "link of a"
// SURVEY:       ppl.output "evidence of a"
ppl.model @centred {
  %y = ppl.data "y" : tensor<3xf64>
  %half = ppl.dist HalfNormal(scale = 1.0)
  %tau = ppl.sample "tau" from %half : tensor<f64>
  %rows = ppl.plate "rows" size 3 dim -1
  %prior = ppl.dist Normal(loc = 0.0, scale = %tau : tensor<f64>)
  %a = ppl.sample "a" from %prior in %rows : tensor<3xf64>
  %law = ppl.dist Bernoulli(logits = %a : tensor<3xf64>)
  %seen = ppl.sample "y" from %law in %rows observed(%y : tensor<3xf64>) : tensor<3xf64>
}

// -----

// The chart follows the product, and the scale of the noise. A prior with heavy tails has a precision too.
// CHECK-LABEL: @non_centred
// CHECK-SAME:  "'z' is sampled in coordinates that follow 'tau' and 'sigma'."
// CHECK:       ppl.input "precision of z"
ppl.model @non_centred {
  %y = ppl.data "y" : tensor<f64>
  %half = ppl.dist HalfNormal(scale = 1.0)
  %tau = ppl.sample "tau" from %half : tensor<f64>
  %sigma = ppl.sample "sigma" from %half : tensor<f64>
  %standard = ppl.dist Laplace(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %standard : tensor<f64>
  %effect = arith.addf %z, %tau : tensor<f64>
  %scaled = arith.mulf %effect, %tau : tensor<f64>
  %law = ppl.dist Normal(loc = %scaled : tensor<f64>, scale = %sigma : tensor<f64>)
  %seen = ppl.sample "y" from %law observed(%y : tensor<f64>) : tensor<f64>
}

// -----

// CHECK-LABEL: @vectors
// CHECK:       ppl.input "curvature of u" : tensor<3x2x2xf64>
// CHECK:       ppl.factor "log Jacobian of the coordinates"
ppl.model @vectors {
  %lkj = ppl.dist LKJCholesky(dim = 2, concentration = 2.0)
  %L = ppl.sample "L" from %lkj : tensor<2x2xf64>
  %rows = ppl.plate "rows" size 3 dim -1
  %prior = ppl.dist MultivariateNormal(loc = 0.0, scale_tril = %L : tensor<2x2xf64>)
  %u = ppl.sample "u" from %prior in %rows : tensor<3x2xf64>
}

// -----

// CHECK-LABEL: @series
// CHECK-SAME:  "'h' is sampled as a series in coordinates that follow 'tau'."
// CHECK:       ppl.assume
// CHECK:       ppl.recurrence
// CHECK:       ppl.scan
ppl.model @series {
  %half = ppl.dist HalfNormal(scale = 1.0)
  %tau = ppl.sample "tau" from %half : tensor<f64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  ppl.scan %t < 5 carrying(%before = %zero : tensor<f64>) {
    %step = ppl.dist Normal(loc = %before : tensor<f64>, scale = %tau : tensor<f64>)
    %h = ppl.sample "h" from %step : tensor<f64>
    ppl.yield next(%h : tensor<f64>)
  }
}

// -----

// CHECK-LABEL: @left_alone
// CHECK-NOT:   coordinates
ppl.model @left_alone {
  %b = ppl.data "b" : tensor<i1>
  %half = ppl.dist HalfNormal(scale = 1.0)
  %tau = ppl.sample "tau" from %half : tensor<f64>
  %bounded = ppl.dist Uniform(low = 0.0, high = %tau : tensor<f64>)
  %x = ppl.sample "x" from %bounded : tensor<f64>
  %prior = ppl.dist Normal(loc = 0.0, scale = %tau : tensor<f64>)
  %masked = ppl.sample "masked" from %prior mask(%b : tensor<i1>) : tensor<f64>
}
