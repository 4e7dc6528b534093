// A file of format version 1, as the first release reads it. Never edit it: later releases must
// open it as it is, and give the same density. With the files beside it, it uses every op.

ppl.model @every_op version 1 {
  %X = ppl.data "X" : tensor<?x2xf64>
  %group = ppl.data "group" : tensor<?xi64>
  %seen = ppl.data "seen" : tensor<?xi1>
  %weight = ppl.data "weight" : tensor<*xf64>
  %observations = ppl.data "y" : tensor<?xf64>
  %K = ppl.data "K" : tensor<i64>
  %n = ppl.size %X[0] : tensor<?x2xf64>
  ppl.assume %K : tensor<i64> is dense<2> : tensor<i64>
  %one = arith.constant dense<1.0> : tensor<f64>

  // Distributions, plates and sites.
  %standard = ppl.dist Normal(loc = 0, scale = 1.0)
  %pair = ppl.dist Expanded(base = %standard : !ppl.dist, batch_shape = [%K])
  %vector = ppl.dist Independent(base = %pair : !ppl.dist, dims = 1)
  %beta = ppl.sample "beta" from %vector : tensor<2xf64>
  %exp = ppl.transform ExpTransform()
  %log_normal = ppl.dist Transformed(base = %standard : !ppl.dist, transform = %exp : !ppl.transform)
  %sigma = ppl.sample "sigma" from %log_normal : tensor<f64>
  %positive = ppl.support greater_than(lower_bound = 0.0)
  %half = arith.constant dense<0.5> : tensor<f64>
  %gain = ppl.param "gain" (%half : tensor<f64>) support %positive replayed(%one : tensor<f64>) : tensor<f64>
  %u = ppl.input "u" sizes(%K) : tensor<?xf64>

  %rows = ppl.plate "rows" size %n dim -1
  %fixed = ppl.matmul %X, %beta : tensor<?x2xf64>, tensor<2xf64> -> tensor<?xf64>
  %varying = ppl.gather %u[%group] axis 0 : tensor<?xf64>[tensor<?xi64>] -> tensor<?xf64>
  %sum = arith.addf %fixed, %varying : tensor<?xf64>
  %mean = ppl.deterministic "mean" (%sum : tensor<?xf64>) like(%fixed : tensor<?xf64>) in %rows : tensor<?xf64>
  %likelihood = ppl.dist Normal(loc = %mean : tensor<?xf64>, scale = %sigma : tensor<f64>)
  %y = ppl.sample "y" from %likelihood in %rows observed(%observations : tensor<?xf64>) exact
      scale(%weight, %gain : tensor<*xf64>, tensor<f64>) mask(%seen : tensor<?xi1>) : tensor<?xf64>

  %step = ppl.plate "step" size 3 iteration 1
  %r = ppl.sample "r" from %standard in %step, %rows unexpanded replayed(%half : tensor<f64>) trusted
      mask(%seen : tensor<?xi1>) widens : tensor<f64>
  %small = arith.cmpf olt, %r, %sigma : tensor<f64>
  ppl.check parameter "r must be below sigma" at "r" %small : tensor<i1> of %beta : tensor<2xf64> event_rank 1

  // Elementwise functions.
  %0 = ppl.sigmoid %sigma : tensor<f64>
  %1 = ppl.softplus %0 : tensor<f64>
  %2 = ppl.digamma %1 : tensor<f64>
  %3 = ppl.log_ndtr %2 : tensor<f64>
  %4 = ppl.log_ndtr_slope %3 : tensor<f64>
  %5 = ppl.polygamma %4 order 1 : tensor<f64>
  %6 = ppl.lgamma %5 : tensor<f64>
  %7 = ppl.detach %sigma : tensor<f64>
  %8 = ppl.mul_or_zero %7, %6 : tensor<f64>
  ppl.factor "elementwise" (%8 : tensor<f64>) in %rows scale(%half : tensor<f64>)

  // Moving and reducing.
  %iota = ppl.iota sizes(%n) : tensor<?xi64>
  %times = arith.sitofp %iota : tensor<?xi64> to tensor<?xf64>
  %sigmas = ppl.broadcast %sigma sizes(%n) : tensor<f64> -> tensor<?xf64>
  %spread = arith.mulf %times, %sigmas : tensor<?xf64>
  %totals = ppl.scatter_add %spread[%group] axis 0 sizes(%K) : tensor<?xf64>[tensor<?xi64>] -> tensor<?xf64>
  %joined = ppl.assemble %beta, %totals axis 0 at 0, %K : tensor<2xf64>, tensor<?xf64> -> tensor<4xf64>
  %forwards = ppl.cumsum %joined axis 0 : tensor<4xf64> -> tensor<4xf64>
  %backwards = ppl.cumsum %forwards axis -1 backwards : tensor<4xf64> -> tensor<4xf64>
  %tail = ppl.slice %backwards axis 0 from 1 length %K : tensor<4xf64> -> tensor<?xf64>
  %product = ppl.prod %tail over [0] : tensor<?xf64> -> tensor<f64>
  %log_product = math.log %product : tensor<f64>
  ppl.factor "moves" (%log_product : tensor<f64>)

  // Linear algebra.
  %square = ppl.reshape %joined : tensor<4xf64> -> tensor<2x2xf64>
  %flipped = ppl.transpose %square order [1, 0] : tensor<2x2xf64> -> tensor<2x2xf64>
  %gram = ppl.matmul %square, %flipped : tensor<2x2xf64>, tensor<2x2xf64> -> tensor<2x2xf64>
  %L = ppl.cholesky %gram : tensor<2x2xf64> -> tensor<2x2xf64>
  %halfway = ppl.solve_triangular %L, %flipped : tensor<2x2xf64>, tensor<2x2xf64> -> tensor<2x2xf64>
  %solved = ppl.solve_triangular %L transposed, %halfway : tensor<2x2xf64>, tensor<2x2xf64> -> tensor<2x2xf64>
  %peaks = ppl.max %solved over [1] : tensor<2x2xf64> -> tensor<2xf64>
  %total = ppl.sum %peaks over [0] : tensor<2xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
