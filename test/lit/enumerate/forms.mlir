// RUN: ppl-opt %s --ppl-enumerate | FileCheck %s

// CHECK-LABEL: @probabilities_stay_in_linear_space
// CHECK-NOT:   math.exp
// CHECK:       ppl.factor "sum over z"
ppl.model @probabilities_stay_in_linear_space {
  %prior = ppl.data "prior" : tensor<3xf64>
  %table = ppl.data "table" : tensor<3x4xf64>
  %y = ppl.data "y" : tensor<i64>
  %topics = ppl.dist Categorical(probs = %prior : tensor<3xf64>)
  %z = ppl.sample "z" from %topics enumerate : tensor<i64>
  %index = ppl.reshape %z : tensor<i64> -> tensor<1x1xi64>
  %row = ppl.gather %table[%index] axis 0 : tensor<3x4xf64>[tensor<1x1xi64>] -> tensor<1x4xf64>
  %probs = ppl.reshape %row : tensor<1x4xf64> -> tensor<4xf64>
  %words = ppl.dist Categorical(probs = %probs : tensor<4xf64>)
  %seen = ppl.sample "y" from %words observed(%y : tensor<i64>) : tensor<i64>
}

// CHECK-LABEL: @logits_stay_in_log_space
// CHECK:       math.exp {{.+}} : tensor<3xf64>
// CHECK:       ppl.factor "sum over z"
ppl.model @logits_stay_in_log_space {
  %prior = ppl.data "prior" : tensor<3xf64>
  %y = ppl.data "y" : tensor<f64>
  %topics = ppl.dist Categorical(probs = %prior : tensor<3xf64>)
  %z = ppl.sample "z" from %topics enumerate : tensor<i64>
  %logits = arith.sitofp %z : tensor<i64> to tensor<f64>
  %coin = ppl.dist Bernoulli(logits = %logits : tensor<f64>)
  %seen = ppl.sample "y" from %coin observed(%y : tensor<f64>) : tensor<f64>
}
