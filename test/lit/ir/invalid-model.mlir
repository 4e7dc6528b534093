// RUN: ppl-opt %s -split-input-file -verify-diagnostics

// A newer file is refused for its version, before any op that this release does not know.
// expected-error @below {{is of format version 2, but this release of pplc reads versions up to 1}}
ppl.model @newer version 2 {
  ppl.op_of_the_future
}

// -----

// expected-error @below {{is of format version 2, but this release of pplc reads versions up to 1}}
"ppl.model"() <{sym_name = "newer_in_generic_form", version = 2}> ({ ^body: }) : () -> ()

// -----

// expected-error @below {{is of format version 0, but versions count from 1}}
ppl.model @older version 0 {
}

// -----

// expected-error @below {{expects parent op to be one of 'ppl.model, ppl.scan, ppl.recurrence, ppl.while, ppl.with_gradient'}}
%outside = ppl.data "x" : tensor<f64>

// -----

ppl.model @nested {
  // expected-error @below {{expects parent op 'builtin.module'}}
  ppl.model @inner {
  }
}

// -----

ppl.model @region {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{a model cannot use 'scf.execute_region'}}
  %r = scf.execute_region -> tensor<f64> {
    scf.yield %s : tensor<f64>
  }
}

// -----

ppl.model @use_before_definition {
  // expected-error @below {{a value is used before the op that defines it}}
  %early = math.exp %late : tensor<f64>
  %late = ppl.data "late" : tensor<f64>
}

// -----

ppl.model @single_precision_data {
  // expected-error @below {{must be a tensor of f64, i64 or i1, but got 'tensor<3xf32>'}}
  %f = ppl.data "f" : tensor<3xf32>
}

// -----

ppl.model @two_inputs_of_one_name {
  %first = ppl.input "u" : tensor<f64>
  // expected-error @below {{an earlier input also has the name 'u'}}
  %second = ppl.input "u" : tensor<f64>
}

// -----

ppl.model @two_objectives {
  %s = ppl.data "s" : tensor<f64>
  ppl.objective %s : tensor<f64>
  // expected-error @below {{a model has at most one objective}}
  ppl.objective %s : tensor<f64>
}

// -----

ppl.model @vector_objective {
  %v = ppl.data "v" : tensor<3xf64>
  // expected-error @below {{must be a scalar, tensor<f64>}}
  ppl.objective %v : tensor<3xf64>
}

// -----

ppl.model @unknown_kind_of_check {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  // expected-error @below {{a check is on an index, a value, a parameter, a scale or a mask, not on 'shape'}}
  ppl.check shape "text" %b : tensor<3xi1> of %v : tensor<3xf64>
}

// -----

ppl.model @check_with_too_many_event_axes {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  // expected-error @below {{the event_rank is 2, but the value has the rank 1}}
  ppl.check value "text" %b : tensor<3xi1> of %v : tensor<3xf64> event_rank 2
}

// -----

ppl.model @check_of_another_shape {
  %m = ppl.data "m" : tensor<2x3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  // expected-error @below {{do not broadcast}}
  ppl.check value "text" %b : tensor<3xi1> of %m : tensor<2x3xf64> event_rank 1
}

// -----

ppl.model @assumption_on_a_latent {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  // expected-error @below {{only what depends on data alone can be assumed}}
  ppl.assume %x : tensor<f64> is dense<1.0> : tensor<f64>
}
