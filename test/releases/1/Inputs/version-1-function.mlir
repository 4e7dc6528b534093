// The rest of format version 1: what is found only after the sites are gone. Never edit it.

ppl.model @function_bind version 1 at_bind {
  %x = ppl.data "x" : tensor<3xf64>
  ppl.output "0" %x : tensor<3xf64>
}

ppl.model @function version 1 {
  %x = ppl.data "0" : tensor<3xf64>
  %u = ppl.input "u" : tensor<3xf64>
  %product = arith.mulf %x, %u : tensor<3xf64>
  ppl.output "product" %product : tensor<3xf64>
}
