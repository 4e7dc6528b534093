// z ~ Exponential(1) and y ~ Exponential(z), in a plate of two. The log density of an element is
// -z + log z - z y, which is easy to work out by hand.
ppl.model @pair version 1 {
  %pair = ppl.plate "pair" size 2 dim -1
  %prior = ppl.dist Exponential(rate = 1.0)
  %z = ppl.sample "z" from %prior in %pair : tensor<2xf64>
  %likelihood = ppl.dist Exponential(rate = %z : tensor<2xf64>)
  %y = ppl.sample "y" from %likelihood in %pair : tensor<2xf64>
}
