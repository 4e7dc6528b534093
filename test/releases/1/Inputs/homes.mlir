ppl.model @homes version 1 {
  %X = ppl.data "X" : tensor<?x2xf64>
  %county = ppl.data "county" : tensor<?xi64>
  %J = ppl.data "county_count" : tensor<i64>
  %n = ppl.size %county[0] : tensor<?xi64>
  %standard = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %counties = ppl.plate "counties" size %J dim -1
  %a = ppl.sample "a" from %standard in %counties : tensor<?xf64>
  %columns = ppl.plate "columns" size 2 dim -1
  %b = ppl.sample "b" from %standard in %columns : tensor<2xf64>

  %rows = ppl.plate "rows" size %n dim -1
  %level = ppl.gather %a[%county] axis 0 : tensor<?xf64>[tensor<?xi64>] -> tensor<?xf64>
  %slope = ppl.matmul %X, %b : tensor<?x2xf64>, tensor<2xf64> -> tensor<?xf64>
  %loc = arith.addf %level, %slope : tensor<?xf64>
  %noise = ppl.dist Normal(loc = %loc : tensor<?xf64>, scale = 1.0)
  %y = ppl.sample "y" from %noise in %rows : tensor<?xf64>
}
