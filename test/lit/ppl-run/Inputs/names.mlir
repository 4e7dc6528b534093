// Names that mean something to Graphviz, to HTML or to a terminal.
ppl.model @"a \"model\"\\" version 1 {
  %plate = ppl.plate "}\\N&lt;" size 2 dim -1
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %a = ppl.sample "<b>&\"\\" from %normal in %plate : tensor<2xf64>
  %b = ppl.sample "two\nlines\1B[0m" from %normal : tensor<f64>
  %c = ppl.sample "θ" from %normal : tensor<f64>
}
