// RUN: ppl-opt %s -split-input-file -verify-diagnostics

ppl.model @unknown_family {
  // expected-error @below {{unknown distribution 'normal'; did you mean 'Normal'?}}
  %d = ppl.dist normal(loc = 0.0, scale = 1.0)
}

// -----

ppl.model @unknown_argument {
  // expected-error @below {{Normal: there is no argument 'scael'; did you mean 'scale'?}}
  %d = ppl.dist Normal(loc = 0.0, scael = 1.0)
}

// -----

ppl.model @missing_argument {
  // expected-error @below {{Normal: the argument 'scale' is missing}}
  %d = ppl.dist Normal(loc = 0.0)
}

// -----

ppl.model @unranked_argument {
  %any = ppl.data "any" : tensor<*xf64>
  // expected-error @below {{the argument 'loc' is of type tensor<*xf64>, but must be a tensor of known rank}}
  %d = ppl.dist Normal(loc = %any : tensor<*xf64>, scale = 1.0)
}

// -----

ppl.model @unranked_observation {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %any = ppl.data "any" : tensor<*xf64>
  // expected-error @below {{must be a ranked tensor of f64, i64 or i1, but got 'tensor<*xf64>'}}
  %y = ppl.sample "y" from %normal observed(%any : tensor<*xf64>) : tensor<f64>
}

// -----

ppl.model @plate_with_two_sizes {
  // expected-error @below {{needs one size}}
  %p = ppl.plate "p" size 2, 3 dim -1
}

// -----

ppl.model @plate_without_dim {
  // expected-error @below {{needs either a dim, such as dim -1, or an iteration}}
  %p = ppl.plate "p" size 3
}

// -----

ppl.model @plate_with_dim_and_iteration {
  // expected-error @below {{needs either a dim, such as dim -1, or an iteration}}
  %p = ppl.plate "p" size 3 dim -1 iteration 1
}

// -----

ppl.model @iteration_zero {
  // expected-error @below {{counts its iterations from 1}}
  %p = ppl.plate "p" size 3 iteration 0
}

// -----

ppl.model @dim_from_the_left {
  // expected-error @below {{plate 'p' needs a dim from -64 to -1}}
  %p = ppl.plate "p" size 3 dim 0
}

// -----

ppl.model @negative_plate {
  %size = arith.constant dense<-3> : tensor<i64>
  // expected-error @below {{plate 'p' has the negative size -3}}
  %p = ppl.plate "p" size %size dim -1
}

// -----

ppl.model @size_from_a_latent {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  %size = arith.fptosi %x : tensor<f64> to tensor<i64>
  // expected-error @below {{a size depends on a latent}}
  %p = ppl.plate "p" size %size dim -1
}

// -----

ppl.model @plates_on_one_dim {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %p = ppl.plate "p" size 3 dim -1
  %q = ppl.plate "q" size 3 dim -1
  // expected-error @below {{site 'y': the plates 'p' and 'q' have the same dim}}
  %y = ppl.sample "y" from %normal in %p, %q : tensor<3xf64>
}

// -----

ppl.model @plates_of_one_name {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %p = ppl.plate "p" size 3 dim -1
  %q = ppl.plate "p" size 3 dim -2
  // expected-error @below {{site 'y': the plates 'p' and 'p' have the same name}}
  %y = ppl.sample "y" from %normal in %p, %q : tensor<3x3xf64>
}

// -----

ppl.model @batch_against_plate {
  %v = ppl.data "v" : tensor<3xf64>
  %p = ppl.plate "p" size 4 dim -1
  %d = ppl.dist Exponential(rate = %v : tensor<3xf64>)
  // expected-error @below {{site 'y': the batch shape [3] does not fit plate 'p', which has size 4 at dim -1}}
  %y = ppl.sample "y" from %d in %p : tensor<4xf64>
}

// -----

ppl.model @two_sites_of_one_name {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  // expected-error @below {{site 'x': an earlier site has the same name}}
  ppl.factor "x" (%x : tensor<f64>)
}

// -----

ppl.model @result_without_its_plate {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %p = ppl.plate "p" size 3 dim -1
  // expected-error @below {{site 'y': the result is declared as tensor<f64>, but it is tensor<3xf64>}}
  %y = ppl.sample "y" from %normal in %p : tensor<f64>
}

// -----

ppl.model @result_that_would_truncate {
  %s = ppl.data "s" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{site 'y': the result's element type cannot hold the value; declare it as f64}}
  %y = ppl.sample "y" from %normal observed(%s : tensor<f64>) : tensor<i64>
}

// -----

ppl.model @count_as_boolean {
  %n = ppl.data "n" : tensor<i64>
  %d = ppl.dist Poisson(rate = 1.0)
  // expected-error @below {{site 'y': the result's element type cannot hold the value; declare it as i64}}
  %y = ppl.sample "y" from %d observed(%n : tensor<i64>) : tensor<i1>
}

// -----

ppl.model @deterministic_that_would_truncate {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{site 'y': the result's element type cannot hold the value; declare it as f64}}
  %y = ppl.deterministic "y" (%s : tensor<f64>) : tensor<i64>
}

// -----

ppl.model @observed_and_replayed {
  %s = ppl.data "s" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{cannot be both observed and replayed}}
  %y = ppl.sample "y" from %normal observed(%s : tensor<f64>) replayed(%s : tensor<f64>) : tensor<f64>
}

// -----

ppl.model @trusted_without_value {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{can be exact or trusted only if it is observed or replayed}}
  %y = ppl.sample "y" from %normal trusted : tensor<f64>
}

// -----

ppl.model @value_of_another_shape {
  %v = ppl.data "v" : tensor<3xf64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %p = ppl.plate "p" size 4 dim -1
  // expected-error @below {{site 'y': a value of shape [3] does not fit the batch shape [4] and the event shape []}}
  %y = ppl.sample "y" from %normal in %p observed(%v : tensor<3xf64>) : tensor<3xf64>
}

// -----

ppl.model @value_that_is_not_exact {
  %v = ppl.data "v" : tensor<3xf64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{site 'y': the value given has the shape [3], but the site has []}}
  %y = ppl.sample "y" from %normal observed(%v : tensor<3xf64>) exact : tensor<3xf64>
}

// -----

ppl.model @integer_scale {
  %s = ppl.data "s" : tensor<f64>
  %n = ppl.data "n" : tensor<i64>
  // expected-error @below {{scales, tensors of f64, but got 'tensor<i64>'}}
  ppl.factor "f" (%s : tensor<f64>) scale(%n : tensor<i64>)
}

// -----

ppl.model @real_mask {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{masks, tensors of i1, but got 'tensor<f64>'}}
  ppl.factor "f" (%s : tensor<f64>) mask(%s : tensor<f64>)
}

// -----

ppl.model @scale_of_another_shape {
  %s = ppl.data "s" : tensor<f64>
  %v = ppl.data "v" : tensor<3xf64>
  %p = ppl.plate "p" size 4 dim -1
  // expected-error @below {{site 'f': a scale of shape [3] does not broadcast against the site's shape [4]}}
  ppl.factor "f" (%s : tensor<f64>) in %p scale(%v : tensor<3xf64>)
}

// -----

ppl.model @mask_that_adds_elements {
  %s = ppl.data "s" : tensor<f64>
  %b = ppl.data "b" : tensor<3xi1>
  // expected-error @below {{site 'f': a mask of shape [3] adds elements to the site, whose shape is []}}
  ppl.factor "f" (%s : tensor<f64>) mask(%b : tensor<3xi1>)
}

// -----

ppl.model @param_with_too_few_axes {
  %s = ppl.data "s" : tensor<f64>
  %simplex = ppl.support simplex()
  // expected-error @below {{site 'p': the support simplex needs 1 or more axes, but the value has the shape []}}
  %p = ppl.param "p" (%s : tensor<f64>) support %simplex : tensor<f64>
}

// -----

ppl.model @huge_latent {
  %d = ppl.dist LKJCholesky(dim = 3000000000)
  // expected-error @below {{site 'y': the shape [3000000000, 3000000000] is too large: a latent has at most 4294967296 elements}}
  %y = ppl.sample "y" from %d : tensor<?x?xf64>
}
