// RUN: ppl-opt %s --ppl-condition="sites=yield" -split-input-file -verify-diagnostics

// expected-error @below {{the model has no site 'yield'; did you mean 'yields'?}}
ppl.model @misspelt {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %y = ppl.sample "yields" from %normal : tensor<f64>
}

// -----

ppl.model @factor {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{site 'yield': it is a factor, which has no value to set}}
  ppl.factor "yield" (%s : tensor<f64>)
}

// -----

ppl.model @param {
  %s = ppl.data "s" : tensor<f64>
  %real = ppl.support real()
  // expected-error @below {{site 'yield': it is a param; set it with params= of --ppl-replay}}
  %p = ppl.param "yield" (%s : tensor<f64>) support %real : tensor<f64>
}

// -----

ppl.model @result_of_integers {
  %n = ppl.data "n" : tensor<i64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{site 'yield': the result's element type cannot hold the value; declare it as f64}}
  %y = ppl.sample "yield" from %normal observed(%n : tensor<i64>) : tensor<i64>
}
