module {
  ppl.model @model version 1 {
    %u = ppl.data "u" : tensor<?xf64>
    %0 = ppl.dist Normal(loc = %u : tensor<?xf64>, scale = 10.0)
    %1 = ppl.dist Independent(base = %0 : !ppl.dist, dims = 1)
    %a = ppl.sample "a" from %1 : tensor<?xf64>
    %2 = ppl.dist Bernoulli(probs = 0.5)
    %k = ppl.sample "k" from %2 enumerate : tensor<f64>
    %g = ppl.data "g" : tensor<?xf64>
    %3 = ppl.size %g[0] : tensor<?xf64>
    %rows = ppl.plate "rows" size %3 dim -1
    %x = ppl.data "x" : tensor<?xf64>
    %4 = ppl.sum %x over [0] : tensor<?xf64> -> tensor<f64>
    %5 = ppl.size %x[0] : tensor<?xf64>
    %6 = arith.sitofp %5 : tensor<i64> to tensor<f64>
    %7 = arith.divf %4, %6 : tensor<f64>
    %8 = ppl.broadcast %7 sizes(%5) : tensor<f64> -> tensor<?xf64>
    %9 = arith.subf %x, %8 : tensor<?xf64>
    %10 = ppl.sum %x over [0] : tensor<?xf64> -> tensor<f64>
    %11 = ppl.reshape %10 : tensor<f64> -> tensor<1xf64>
    %12 = arith.sitofp %5 : tensor<i64> to tensor<f64>
    %13 = ppl.broadcast %12 : tensor<f64> -> tensor<1xf64>
    %14 = arith.divf %11, %13 : tensor<1xf64>
    %15 = ppl.broadcast %14 sizes(%5) : tensor<1xf64> -> tensor<?xf64>
    %16 = arith.subf %x, %15 : tensor<?xf64>
    %17 = arith.mulf %16, %16 : tensor<?xf64>
    %18 = ppl.sum %17 over [0] : tensor<?xf64> -> tensor<f64>
    %cst = arith.constant dense<0> : tensor<i64>
    %19 = arith.cmpi sle, %cst, %5 : tensor<i64>
    %20 = arith.cmpi eq, %5, %5 : tensor<i64>
    %cst_0 = arith.constant dense<true> : tensor<i1>
    %21 = arith.xori %20, %cst_0 : tensor<i1>
    %22 = arith.ori %19, %21 : tensor<i1>
    %23 = arith.select %22, %5, %cst : tensor<i1>, tensor<i64>
    %24 = arith.sitofp %23 : tensor<i64> to tensor<f64>
    %25 = arith.divf %18, %24 : tensor<f64>
    %26 = math.sqrt %25 : tensor<f64>
    %27 = ppl.broadcast %26 sizes(%5) : tensor<f64> -> tensor<?xf64>
    %28 = arith.divf %9, %27 : tensor<?xf64>
    %scaled = ppl.deterministic "scaled" (%28 : tensor<?xf64>) in %rows : tensor<?xf64>
    %cst_1 = arith.constant dense<1.000000e+00> : tensor<f64>
    %29 = ppl.support real()
    %slope = ppl.param "slope" (%cst_1 : tensor<f64>) support %29 : tensor<f64>
    %30 = ppl.size %u[0] : tensor<?xf64>
    %31 = ppl.reshape %a sizes(%30) : tensor<?xf64> -> tensor<1x?xf64>
    %g_2 = ppl.data "g" : tensor<?xi64>
    %32 = ppl.reshape %g_2 sizes(%3) : tensor<?xi64> -> tensor<?x1xi64>
    %33 = ppl.gather %31[%32] axis 1 : tensor<1x?xf64>[tensor<?x1xi64>] -> tensor<?x1xf64>
    %34 = ppl.reshape %33 sizes(%3) : tensor<?x1xf64> -> tensor<?xf64>
    %35 = ppl.broadcast %slope sizes(%5) : tensor<f64> -> tensor<?xf64>
    %36 = arith.mulf %35, %scaled : tensor<?xf64>
    %37 = arith.addf %34, %36 : tensor<?xf64>
    %cst_3 = arith.constant dense<1.000000e+02> : tensor<f64>
    %38 = arith.mulf %cst_3, %k : tensor<f64>
    %39 = ppl.broadcast %38 sizes(%3) : tensor<f64> -> tensor<?xf64>
    %40 = arith.addf %37, %39 : tensor<?xf64>
    %41 = ppl.dist Normal(loc = %40 : tensor<?xf64>, scale = 0.01)
    %y = ppl.data "y" : tensor<?xf64>
    %y_4 = ppl.sample "y" from %41 in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
  }
}
