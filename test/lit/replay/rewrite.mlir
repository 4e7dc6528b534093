// RUN: ppl-opt %s --ppl-replay="sites=z=draw params=p strict=false" | FileCheck %s

// CHECK-LABEL: @latent
// CHECK:       ppl.sample "z" from %{{.+}} replayed(%draw : tensor<f64>) exact :
ppl.model @latent {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %normal : tensor<f64>
}

// CHECK-LABEL: @replayed
// CHECK:       replayed(%draw : tensor<f64>) : tensor<f64>
ppl.model @replayed {
  %s = ppl.data "s" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %normal replayed(%s : tensor<f64>) trusted : tensor<f64>
}

// CHECK-LABEL: @observed
// CHECK-NOT:   draw
// CHECK:       observed(%s : tensor<f64>) : tensor<f64>
ppl.model @observed {
  %s = ppl.data "s" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %normal observed(%s : tensor<f64>) : tensor<f64>
}

// CHECK-LABEL: @param
// CHECK:       %[[P:.+]] = ppl.data "p" : tensor<3xf64>
// CHECK:       ppl.param "p" (%v : tensor<3xf64>) support %{{.+}} replayed(%[[P]] : tensor<3xf64>)
ppl.model @param {
  %v = ppl.data "v" : tensor<3xf64>
  %real = ppl.support real()
  %p = ppl.param "p" (%v : tensor<3xf64>) support %real : tensor<3xf64>
}
