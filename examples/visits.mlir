// Counts of visits, with an effect of age and a level for each clinic. See docs/mpi.md.
ppl.model @visits version 1 {
  %clinic = ppl.data "clinic" : tensor<?xi64>
  %clinicCount = ppl.data "clinic_count" : tensor<i64>
  %age = ppl.data "age" : tensor<?xf64>
  %n = ppl.size %age[0] : tensor<?xf64>

  %unit = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %centre = ppl.sample "centre" from %unit : tensor<f64>
  %slope = ppl.sample "slope" from %unit : tensor<f64>
  %positive = ppl.dist Gamma(concentration = 2.0, rate = 2.0)
  %spread = ppl.sample "spread" from %positive : tensor<f64>
  %clinics = ppl.plate "clinics" size %clinicCount dim -1
  %population = ppl.dist Normal(loc = %centre : tensor<f64>, scale = %spread : tensor<f64>)
  %level = ppl.sample "level" from %population in %clinics : tensor<?xf64>

  %rows = ppl.plate "rows" size %n dim -1
  %own = ppl.gather %level[%clinic] axis 0 : tensor<?xf64>[tensor<?xi64>] -> tensor<?xf64>
  %slopes = ppl.broadcast %slope sizes(%n) : tensor<f64> -> tensor<?xf64>
  %log = math.fma %slopes, %age, %own : tensor<?xf64>
  %rate = math.exp %log : tensor<?xf64>
  %poisson = ppl.dist Poisson(rate = %rate : tensor<?xf64>)
  %visits = ppl.sample "visits" from %poisson in %rows : tensor<?xf64>
}
