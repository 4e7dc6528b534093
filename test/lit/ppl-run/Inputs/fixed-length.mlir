ppl.model @fixed {
  %x = ppl.data "x" : tensor<?xf64>
  %n = ppl.size %x[0] : tensor<?xf64>
  ppl.assume %n : tensor<i64> is dense<3> : tensor<i64>
  ppl.factor "f" (%x : tensor<?xf64>)
}
