// What release 1.0 lowered everything() of Client.cpp to. Never edit it.
module {
  ppl.model @model version 1 {
    %0 = ppl.argument : tensor<f64>
    %1 = math.log %0 : tensor<f64>
    %cst = arith.constant dense<1.3862943611198906> : tensor<f64>
    %2 = arith.subf %1, %cst : tensor<f64>
    %cst_0 = arith.constant dense<2.000000e+00> : tensor<f64>
    %3 = arith.divf %0, %cst_0 : tensor<f64>
    %4 = arith.mulf %3, %3 : tensor<f64>
    %5 = arith.divf %4, %cst_0 : tensor<f64>
    %6 = arith.subf %2, %5 : tensor<f64>
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<f64>
    %7 = arith.cmpf olt, %cst_1, %0 : tensor<f64>
    %cst_2 = arith.constant dense<0x7FF0000000000000> : tensor<f64>
    %8 = arith.cmpf olt, %0, %cst_2 : tensor<f64>
    %9 = arith.andi %7, %8 : tensor<i1>
    %10 = ppl.support positive()
    %11 = ppl.dist traced.Rayleigh(x = %0 : tensor<f64>, log_density = %6 : tensor<f64>, in_support = %9 : tensor<i1>, support = %10 : !ppl.support, "scale must be positive" = true, of = 2.0, ranks = [0, 0])
    %s = ppl.sample "s" from %11 : tensor<f64>
    %12 = ppl.dist Beta(concentration1 = 2.0, concentration0 = 3.0)
    %p = ppl.sample "p" from %12 : tensor<f64>
    %cst_3 = arith.constant dense<[2.000000e+00, 3.000000e+00]> : tensor<2xf64>
    %13 = ppl.dist Dirichlet(concentration = %cst_3 : tensor<2xf64>)
    %w = ppl.sample "w" from %13 : tensor<2xf64>
    %14 = ppl.dist Normal(loc = 1.0, scale = %s : tensor<f64>)
    %cst_4 = arith.constant dense<5.000000e-01> : tensor<f64>
    %x0 = ppl.sample "x0" from %14 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %15 = ppl.dist Cauchy(loc = 1.0, scale = %s : tensor<f64>)
    %x1 = ppl.sample "x1" from %15 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %16 = ppl.dist Laplace(loc = 1.0, scale = %s : tensor<f64>)
    %x2 = ppl.sample "x2" from %16 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %17 = ppl.dist StudentT(df = 3.0, loc = 1.0, scale = %s : tensor<f64>)
    %x3 = ppl.sample "x3" from %17 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %18 = ppl.dist Logistic(loc = 1.0, scale = %s : tensor<f64>)
    %x4 = ppl.sample "x4" from %18 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %19 = ppl.dist Gumbel(loc = 1.0, scale = %s : tensor<f64>)
    %x5 = ppl.sample "x5" from %19 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %20 = ppl.dist VonMises(loc = 1.0, concentration = %s : tensor<f64>)
    %x6 = ppl.sample "x6" from %20 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %21 = ppl.dist HalfNormal(scale = %s : tensor<f64>)
    %x7 = ppl.sample "x7" from %21 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %22 = ppl.dist HalfCauchy(scale = %s : tensor<f64>)
    %x8 = ppl.sample "x8" from %22 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %23 = ppl.dist LogNormal(loc = 1.0, scale = %s : tensor<f64>)
    %x9 = ppl.sample "x9" from %23 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %24 = ppl.dist Exponential(rate = %s : tensor<f64>)
    %x10 = ppl.sample "x10" from %24 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %25 = ppl.dist Gamma(concentration = 2.0, rate = %s : tensor<f64>)
    %x11 = ppl.sample "x11" from %25 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %26 = ppl.dist InverseGamma(concentration = 2.0, rate = %s : tensor<f64>)
    %x12 = ppl.sample "x12" from %26 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %27 = ppl.dist Chi2(df = %s : tensor<f64>)
    %x13 = ppl.sample "x13" from %27 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %28 = ppl.dist Weibull(scale = 2.0, concentration = %s : tensor<f64>)
    %x14 = ppl.sample "x14" from %28 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %29 = ppl.dist Pareto(scale = 0.25, alpha = %s : tensor<f64>)
    %x15 = ppl.sample "x15" from %29 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %30 = arith.negf %s : tensor<f64>
    %31 = ppl.dist Uniform(low = %30 : tensor<f64>, high = 1.0)
    %x16 = ppl.sample "x16" from %31 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %32 = ppl.dist TruncatedNormal(loc = 1.0, scale = %s : tensor<f64>, low = 0.0, high = 2.0)
    %x17 = ppl.sample "x17" from %32 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %33 = ppl.dist Delta(v = 0.5, log_density = %s : tensor<f64>, event_dim = 0)
    %x18 = ppl.sample "x18" from %33 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %34 = ppl.dist Folded(base = %14 : !ppl.dist)
    %x19 = ppl.sample "x19" from %34 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %35 = ppl.dist Categorical(probs = %w : tensor<2xf64>)
    %cst_5 = arith.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf64>
    %36 = ppl.dist Normal(loc = %cst_5 : tensor<2xf64>, scale = %s : tensor<f64>)
    %37 = ppl.dist MixtureSameFamily(mixture_distribution = %35 : !ppl.dist, component_distribution = %36 : !ppl.dist)
    %x20 = ppl.sample "x20" from %37 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %38 = arith.cmpf olt, %cst_4, %p : tensor<f64>
    %39 = ppl.dist Normal(loc = 0.0, scale = %s : tensor<f64>)
    %40 = ppl.dist Cauchy(loc = 0.0, scale = %s : tensor<f64>)
    %41 = ppl.dist Choice(condition = %38 : tensor<i1>, if_true = %39 : !ppl.dist, if_false = %40 : !ppl.dist)
    %x21 = ppl.sample "x21" from %41 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %42 = ppl.dist WithSupport(base = %39 : !ppl.dist, support = %10 : !ppl.support)
    %x22 = ppl.sample "x22" from %42 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %43 = ppl.dist Expanded(base = %39 : !ppl.dist, batch_shape = [2])
    %cst_6 = arith.constant dense<[false, true]> : tensor<2xi1>
    %44 = ppl.dist Masked(base = %43 : !ppl.dist, mask = %cst_6 : tensor<2xi1>)
    %45 = ppl.dist Independent(base = %44 : !ppl.dist, dims = 1)
    %cst_7 = arith.constant dense<5.000000e-01> : tensor<2xf64>
    %x23 = ppl.sample "x23" from %45 observed(%cst_7 : tensor<2xf64>) : tensor<2xf64>
    %46 = ppl.transform AffineTransform(loc = 1.0, scale = 2.0)
    %47 = ppl.dist Transformed(base = %39 : !ppl.dist, transform = %46 : !ppl.transform)
    %48 = ppl.transform SigmoidTransform()
    %49 = ppl.dist Transformed(base = %47 : !ppl.dist, transform = %48 : !ppl.transform)
    %x24 = ppl.sample "x24" from %49 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %50 = ppl.transform ExpTransform()
    %51 = ppl.dist Transformed(base = %39 : !ppl.dist, transform = %50 : !ppl.transform)
    %x25 = ppl.sample "x25" from %51 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %52 = ppl.support less_than(upper_bound = 1.0)
    %53 = ppl.transform biject_to(constraint = %52 : !ppl.support)
    %54 = ppl.dist Transformed(base = %39 : !ppl.dist, transform = %53 : !ppl.transform)
    %x26 = ppl.sample "x26" from %54 observed(%cst_4 : tensor<f64>) : tensor<f64>
    %55 = ppl.dist Bernoulli(probs = %p : tensor<f64>)
    %cst_8 = arith.constant dense<1.000000e+00> : tensor<f64>
    %x27 = ppl.sample "x27" from %55 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %56 = ppl.dist Bernoulli(logits = %s : tensor<f64>)
    %x28 = ppl.sample "x28" from %56 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %57 = ppl.dist Binomial(total_count = 3.0, probs = %p : tensor<f64>)
    %x29 = ppl.sample "x29" from %57 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %58 = ppl.dist Binomial(total_count = 3.0, logits = %s : tensor<f64>)
    %x30 = ppl.sample "x30" from %58 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %59 = ppl.dist Poisson(rate = %s : tensor<f64>)
    %x31 = ppl.sample "x31" from %59 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %60 = ppl.dist NegativeBinomial(total_count = 3.0, probs = %p : tensor<f64>)
    %x32 = ppl.sample "x32" from %60 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %61 = ppl.dist NegativeBinomial(total_count = 3.0, logits = %s : tensor<f64>)
    %x33 = ppl.sample "x33" from %61 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %62 = ppl.dist Categorical(logits = %w : tensor<2xf64>)
    %cst_9 = arith.constant dense<1> : tensor<i64>
    %x34 = ppl.sample "x34" from %62 observed(%cst_9 : tensor<i64>) : tensor<i64>
    %63 = ppl.dist Geometric(probs = %p : tensor<f64>)
    %x35 = ppl.sample "x35" from %63 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %64 = ppl.dist Geometric(logits = %s : tensor<f64>)
    %x36 = ppl.sample "x36" from %64 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %65 = ppl.dist BetaBinomial(concentration1 = 2.0, concentration0 = %s : tensor<f64>, total_count = 3.0)
    %x37 = ppl.sample "x37" from %65 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %66 = ppl.dist GammaPoisson(concentration = 2.0, rate = %s : tensor<f64>)
    %x38 = ppl.sample "x38" from %66 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %67 = ppl.dist ZeroInflatedPoisson(rate = %s : tensor<f64>, gate = %p : tensor<f64>)
    %x39 = ppl.sample "x39" from %67 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %68 = ppl.dist ZeroInflatedPoisson(rate = 2.0, gate_logits = %s : tensor<f64>)
    %x40 = ppl.sample "x40" from %68 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %69 = ppl.dist OrderedLogistic(predictor = %s : tensor<f64>, cutpoints = %cst_5 : tensor<2xf64>)
    %x41 = ppl.sample "x41" from %69 observed(%cst_9 : tensor<i64>) : tensor<i64>
    %70 = ppl.dist OneHotCategorical(probs = %w : tensor<2xf64>)
    %cst_10 = arith.constant dense<[0.000000e+00, 1.000000e+00]> : tensor<2xf64>
    %x42 = ppl.sample "x42" from %70 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %71 = ppl.dist OneHotCategorical(logits = %w : tensor<2xf64>)
    %x43 = ppl.sample "x43" from %71 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %72 = ppl.dist Multinomial(total_count = 1.0, probs = %w : tensor<2xf64>)
    %x44 = ppl.sample "x44" from %72 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %73 = ppl.dist Multinomial(total_count = 1.0, logits = %w : tensor<2xf64>)
    %x45 = ppl.sample "x45" from %73 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %74 = ppl.dist DirichletMultinomial(concentration = %w : tensor<2xf64>, total_count = 1.0)
    %x46 = ppl.sample "x46" from %74 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %cst_11 = arith.constant dense<[[4.000000e+00, 2.000000e+00], [2.000000e+00, 5.000000e+00]]> : tensor<2x2xf64>
    %75 = ppl.broadcast %s : tensor<f64> -> tensor<2x2xf64>
    %76 = arith.mulf %cst_11, %75 : tensor<2x2xf64>
    %77 = ppl.dist MultivariateNormal(loc = %cst_5 : tensor<2xf64>, covariance_matrix = %76 : tensor<2x2xf64>)
    %x47 = ppl.sample "x47" from %77 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %78 = ppl.cholesky %76 : tensor<2x2xf64> -> tensor<2x2xf64>
    %79 = ppl.dist MultivariateNormal(loc = %cst_5 : tensor<2xf64>, scale_tril = %78 : tensor<2x2xf64>)
    %x48 = ppl.sample "x48" from %79 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %80 = ppl.dist LowRankMultivariateNormal(loc = %cst_5 : tensor<2xf64>, cov_factor = %76 : tensor<2x2xf64>, cov_diag = %w : tensor<2xf64>)
    %x49 = ppl.sample "x49" from %80 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %81 = ppl.dist MultivariateStudentT(df = 3.0, loc = %cst_5 : tensor<2xf64>, scale_tril = %78 : tensor<2x2xf64>)
    %x50 = ppl.sample "x50" from %81 observed(%cst_10 : tensor<2xf64>) : tensor<2xf64>
    %82 = ppl.dist Wishart(df = 3.0, covariance_matrix = %76 : tensor<2x2xf64>)
    %cst_12 = arith.constant dense<[[1.000000e+00, 0.000000e+00], [0.000000e+00, 1.000000e+00]]> : tensor<2x2xf64>
    %x51 = ppl.sample "x51" from %82 observed(%cst_12 : tensor<2x2xf64>) : tensor<2x2xf64>
    %83 = ppl.dist Wishart(df = 3.0, scale_tril = %78 : tensor<2x2xf64>)
    %x52 = ppl.sample "x52" from %83 observed(%cst_12 : tensor<2x2xf64>) : tensor<2x2xf64>
    %84 = ppl.dist LKJCholesky(dim = 2, concentration = %s : tensor<f64>)
    %x53 = ppl.sample "x53" from %84 observed(%cst_12 : tensor<2x2xf64>) : tensor<2x2xf64>
    %85 = ppl.support boolean()
    %86 = ppl.dist ImproperUniform(support = %85 : !ppl.support, batch_shape = [], event_shape = [])
    %x54 = ppl.sample "x54" from %86 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %87 = ppl.support nonnegative_integer()
    %88 = ppl.dist ImproperUniform(support = %87 : !ppl.support, batch_shape = [], event_shape = [])
    %x55 = ppl.sample "x55" from %88 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %89 = ppl.support integer_interval(lower_bound = 0, upper_bound = 2)
    %90 = ppl.dist ImproperUniform(support = %89 : !ppl.support, batch_shape = [], event_shape = [])
    %x56 = ppl.sample "x56" from %90 observed(%cst_8 : tensor<f64>) : tensor<f64>
    %91 = ppl.support real()
    %92 = ppl.dist ImproperUniform(support = %91 : !ppl.support, batch_shape = [], event_shape = [])
    %x57 = ppl.sample "x57" from %92 : tensor<f64>
    %93 = ppl.reshape %x57 : tensor<f64> -> tensor<1xf64>
    %94 = ppl.cumsum %93 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %95 = arith.mulf %94, %94 : tensor<1xf64>
    %96 = ppl.sum %95 over [0] : tensor<1xf64> -> tensor<f64>
    %97 = arith.negf %96 : tensor<f64>
    ppl.factor "x58" (%97 : tensor<f64>)
    %98 = ppl.support nonnegative()
    %99 = ppl.dist ImproperUniform(support = %98 : !ppl.support, batch_shape = [], event_shape = [])
    %x59 = ppl.sample "x59" from %99 : tensor<f64>
    %100 = ppl.reshape %x59 : tensor<f64> -> tensor<1xf64>
    %101 = ppl.cumsum %100 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %102 = arith.mulf %101, %101 : tensor<1xf64>
    %103 = ppl.sum %102 over [0] : tensor<1xf64> -> tensor<f64>
    %104 = arith.negf %103 : tensor<f64>
    ppl.factor "x60" (%104 : tensor<f64>)
    %105 = ppl.support unit_interval()
    %106 = ppl.dist ImproperUniform(support = %105 : !ppl.support, batch_shape = [], event_shape = [])
    %x61 = ppl.sample "x61" from %106 : tensor<f64>
    %107 = ppl.reshape %x61 : tensor<f64> -> tensor<1xf64>
    %108 = ppl.cumsum %107 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %109 = arith.mulf %108, %108 : tensor<1xf64>
    %110 = ppl.sum %109 over [0] : tensor<1xf64> -> tensor<f64>
    %111 = arith.negf %110 : tensor<f64>
    ppl.factor "x62" (%111 : tensor<f64>)
    %112 = ppl.support interval(lower_bound = -1.0, upper_bound = %s : tensor<f64>)
    %113 = ppl.dist ImproperUniform(support = %112 : !ppl.support, batch_shape = [], event_shape = [])
    %x63 = ppl.sample "x63" from %113 : tensor<f64>
    %114 = ppl.reshape %x63 : tensor<f64> -> tensor<1xf64>
    %115 = ppl.cumsum %114 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %116 = arith.mulf %115, %115 : tensor<1xf64>
    %117 = ppl.sum %116 over [0] : tensor<1xf64> -> tensor<f64>
    %118 = arith.negf %117 : tensor<f64>
    ppl.factor "x64" (%118 : tensor<f64>)
    %119 = ppl.support greater_than(lower_bound = %s : tensor<f64>)
    %120 = ppl.dist ImproperUniform(support = %119 : !ppl.support, batch_shape = [], event_shape = [])
    %x65 = ppl.sample "x65" from %120 : tensor<f64>
    %121 = ppl.reshape %x65 : tensor<f64> -> tensor<1xf64>
    %122 = ppl.cumsum %121 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %123 = arith.mulf %122, %122 : tensor<1xf64>
    %124 = ppl.sum %123 over [0] : tensor<1xf64> -> tensor<f64>
    %125 = arith.negf %124 : tensor<f64>
    ppl.factor "x66" (%125 : tensor<f64>)
    %126 = ppl.support greater_than_eq(lower_bound = 1.0)
    %127 = ppl.dist ImproperUniform(support = %126 : !ppl.support, batch_shape = [], event_shape = [])
    %x67 = ppl.sample "x67" from %127 : tensor<f64>
    %128 = ppl.reshape %x67 : tensor<f64> -> tensor<1xf64>
    %129 = ppl.cumsum %128 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %130 = arith.mulf %129, %129 : tensor<1xf64>
    %131 = ppl.sum %130 over [0] : tensor<1xf64> -> tensor<f64>
    %132 = arith.negf %131 : tensor<f64>
    ppl.factor "x68" (%132 : tensor<f64>)
    %133 = ppl.support less_than_eq(upper_bound = %s : tensor<f64>)
    %134 = ppl.dist ImproperUniform(support = %133 : !ppl.support, batch_shape = [], event_shape = [])
    %x69 = ppl.sample "x69" from %134 : tensor<f64>
    %135 = ppl.reshape %x69 : tensor<f64> -> tensor<1xf64>
    %136 = ppl.cumsum %135 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %137 = arith.mulf %136, %136 : tensor<1xf64>
    %138 = ppl.sum %137 over [0] : tensor<1xf64> -> tensor<f64>
    %139 = arith.negf %138 : tensor<f64>
    ppl.factor "x70" (%139 : tensor<f64>)
    %140 = ppl.support real_vector()
    %141 = ppl.dist ImproperUniform(support = %140 : !ppl.support, batch_shape = [], event_shape = [2])
    %x71 = ppl.sample "x71" from %141 : tensor<2xf64>
    %142 = ppl.cumsum %x71 axis 0 : tensor<2xf64> -> tensor<2xf64>
    %143 = arith.mulf %142, %142 : tensor<2xf64>
    %144 = ppl.sum %143 over [0] : tensor<2xf64> -> tensor<f64>
    %145 = arith.negf %144 : tensor<f64>
    ppl.factor "x72" (%145 : tensor<f64>)
    %146 = ppl.support simplex()
    %147 = ppl.dist ImproperUniform(support = %146 : !ppl.support, batch_shape = [], event_shape = [2])
    %x73 = ppl.sample "x73" from %147 : tensor<2xf64>
    %148 = ppl.cumsum %x73 axis 0 : tensor<2xf64> -> tensor<2xf64>
    %149 = arith.mulf %148, %148 : tensor<2xf64>
    %150 = ppl.sum %149 over [0] : tensor<2xf64> -> tensor<f64>
    %151 = arith.negf %150 : tensor<f64>
    ppl.factor "x74" (%151 : tensor<f64>)
    %152 = ppl.support ordered()
    %153 = ppl.dist ImproperUniform(support = %152 : !ppl.support, batch_shape = [], event_shape = [2])
    %x75 = ppl.sample "x75" from %153 : tensor<2xf64>
    %154 = ppl.cumsum %x75 axis 0 : tensor<2xf64> -> tensor<2xf64>
    %155 = arith.mulf %154, %154 : tensor<2xf64>
    %156 = ppl.sum %155 over [0] : tensor<2xf64> -> tensor<f64>
    %157 = arith.negf %156 : tensor<f64>
    ppl.factor "x76" (%157 : tensor<f64>)
    %158 = ppl.support positive_ordered()
    %159 = ppl.dist ImproperUniform(support = %158 : !ppl.support, batch_shape = [], event_shape = [2])
    %x77 = ppl.sample "x77" from %159 : tensor<2xf64>
    %160 = ppl.cumsum %x77 axis 0 : tensor<2xf64> -> tensor<2xf64>
    %161 = arith.mulf %160, %160 : tensor<2xf64>
    %162 = ppl.sum %161 over [0] : tensor<2xf64> -> tensor<f64>
    %163 = arith.negf %162 : tensor<f64>
    ppl.factor "x78" (%163 : tensor<f64>)
    %164 = ppl.support independent(base = %10 : !ppl.support, dims = 1)
    %165 = ppl.dist ImproperUniform(support = %164 : !ppl.support, batch_shape = [], event_shape = [2])
    %x79 = ppl.sample "x79" from %165 : tensor<2xf64>
    %166 = ppl.cumsum %x79 axis 0 : tensor<2xf64> -> tensor<2xf64>
    %167 = arith.mulf %166, %166 : tensor<2xf64>
    %168 = ppl.sum %167 over [0] : tensor<2xf64> -> tensor<f64>
    %169 = arith.negf %168 : tensor<f64>
    ppl.factor "x80" (%169 : tensor<f64>)
    %170 = ppl.support lower_cholesky()
    %171 = ppl.dist ImproperUniform(support = %170 : !ppl.support, batch_shape = [], event_shape = [2, 2])
    %x81 = ppl.sample "x81" from %171 : tensor<2x2xf64>
    %172 = ppl.reshape %x81 : tensor<2x2xf64> -> tensor<4xf64>
    %173 = ppl.cumsum %172 axis 0 : tensor<4xf64> -> tensor<4xf64>
    %174 = arith.mulf %173, %173 : tensor<4xf64>
    %175 = ppl.sum %174 over [0] : tensor<4xf64> -> tensor<f64>
    %176 = arith.negf %175 : tensor<f64>
    ppl.factor "x82" (%176 : tensor<f64>)
    %177 = ppl.support corr_cholesky()
    %178 = ppl.dist ImproperUniform(support = %177 : !ppl.support, batch_shape = [], event_shape = [2, 2])
    %x83 = ppl.sample "x83" from %178 : tensor<2x2xf64>
    %179 = ppl.reshape %x83 : tensor<2x2xf64> -> tensor<4xf64>
    %180 = ppl.cumsum %179 axis 0 : tensor<4xf64> -> tensor<4xf64>
    %181 = arith.mulf %180, %180 : tensor<4xf64>
    %182 = ppl.sum %181 over [0] : tensor<4xf64> -> tensor<f64>
    %183 = arith.negf %182 : tensor<f64>
    ppl.factor "x84" (%183 : tensor<f64>)
    %184 = ppl.support positive_definite()
    %185 = ppl.dist ImproperUniform(support = %184 : !ppl.support, batch_shape = [], event_shape = [2, 2])
    %x85 = ppl.sample "x85" from %185 : tensor<2x2xf64>
    %186 = ppl.reshape %x85 : tensor<2x2xf64> -> tensor<4xf64>
    %187 = ppl.cumsum %186 axis 0 : tensor<4xf64> -> tensor<4xf64>
    %188 = arith.mulf %187, %187 : tensor<4xf64>
    %189 = ppl.sum %188 over [0] : tensor<4xf64> -> tensor<f64>
    %190 = arith.negf %189 : tensor<f64>
    ppl.factor "x86" (%190 : tensor<f64>)
    %191 = math.absf %0 : tensor<f64>
    %192 = arith.cmpf olt, %191, %cst_8 : tensor<f64>
    %193 = math.tanh %0 : tensor<f64>
    %194 = math.tanh %0 : tensor<f64>
    %195 = arith.mulf %194, %194 : tensor<f64>
    %196 = arith.negf %195 : tensor<f64>
    %197 = math.log1p %196 : tensor<f64>
    %198 = math.log1p %0 : tensor<f64>
    %199 = arith.negf %0 : tensor<f64>
    %200 = math.log1p %199 : tensor<f64>
    %201 = arith.subf %198, %200 : tensor<f64>
    %202 = arith.divf %201, %cst_0 : tensor<f64>
    %203 = ppl.support traced.correlation(x = %0 : tensor<f64>, "between -1 and 1" = %192 : tensor<i1>, event_rank = 0, discrete = 0)
    %204 = ppl.transform traced.Tanh(x = %0 : tensor<f64>, forward = %193 : tensor<f64>, log_det = %197 : tensor<f64>, y = %0 : tensor<f64>, inverse = %202 : tensor<f64>, codomain = %203 : !ppl.support, event_rank = 0)
    %205 = ppl.support traced.correlation(x = %0 : tensor<f64>, "between -1 and 1" = %192 : tensor<i1>, event_rank = 0, discrete = 0, bijection = %204 : !ppl.transform)
    %206 = ppl.dist ImproperUniform(support = %205 : !ppl.support, batch_shape = [], event_shape = [])
    %x87 = ppl.sample "x87" from %206 : tensor<f64>
    %207 = ppl.reshape %x87 : tensor<f64> -> tensor<1xf64>
    %208 = ppl.cumsum %207 axis 0 : tensor<1xf64> -> tensor<1xf64>
    %209 = arith.mulf %208, %208 : tensor<1xf64>
    %210 = ppl.sum %209 over [0] : tensor<1xf64> -> tensor<f64>
    %211 = arith.negf %210 : tensor<f64>
    ppl.factor "x88" (%211 : tensor<f64>)
    %212 = ppl.broadcast %s : tensor<f64> -> tensor<12x12xf64>
    %cst_13 = arith.constant dense<"0x000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000F03F"> : tensor<12x12xf64>
    %213 = arith.mulf %212, %cst_13 : tensor<12x12xf64>
    %214 = ppl.broadcast %cst_8 : tensor<f64> -> tensor<12x12xf64>
    %215 = arith.addf %213, %214 : tensor<12x12xf64>
    %216 = ppl.cholesky %215 : tensor<12x12xf64> -> tensor<12x12xf64>
    %cst_14 = arith.constant dense<[[0], [1], [2], [3], [4], [5], [6], [7], [8], [9], [10], [11]]> : tensor<12x1xi64>
    %217 = ppl.gather %216[%cst_14] axis 1 : tensor<12x12xf64>[tensor<12x1xi64>] -> tensor<12x1xf64>
    %218 = ppl.reshape %217 : tensor<12x1xf64> -> tensor<12xf64>
    %219 = math.log %218 : tensor<12xf64>
    %220 = ppl.sum %219 over [0] : tensor<12xf64> -> tensor<f64>
    %221 = arith.mulf %cst_0, %220 : tensor<f64>
    %222 = ppl.reshape %221 : tensor<f64> -> tensor<1x1xf64>
    %223 = ppl.detach %215 : tensor<12x12xf64>
    %224 = ppl.kernel "log_det"(%222, %223) [0] : tensor<1x1xf64>, tensor<12x12xf64> -> tensor<1x1xf64>
    %225 = ppl.reshape %224 : tensor<1x1xf64> -> tensor<f64>
    %226 = arith.cmpf ole, %cst_1, %p : tensor<f64>
    %227 = arith.cmpf ole, %p, %cst_8 : tensor<f64>
    %228 = arith.andi %226, %227 : tensor<i1>
    %229 = math.log %p : tensor<f64>
    %230 = ppl.kernel "routine"(%229) [1] : tensor<f64> -> tensor<f64>
    %231 = arith.mulf %cst_8, %230 : tensor<f64>
    %232 = arith.addf %cst_1, %231 : tensor<f64>
    %cst_15 = arith.constant dense<0x7FF8000000000000> : tensor<f64>
    %233 = arith.select %228, %232, %cst_15 : tensor<i1>, tensor<f64>
    %234 = arith.addf %225, %233 : tensor<f64>
    %cst_16 = arith.constant dense<0xFFF0000000000000> : tensor<f64>
    %235 = arith.cmpf ole, %s, %cst_16 : tensor<f64>
    %236 = arith.cmpf ole, %cst_2, %s : tensor<f64>
    %237 = arith.subf %s, %cst_1 : tensor<f64>
    %238 = arith.divf %237, %cst_8 : tensor<f64>
    %239 = math.absf %238 : tensor<f64>
    %240 = arith.cmpf olt, %cst_8, %239 : tensor<f64>
    %241 = arith.cmpf olt, %238, %cst_1 : tensor<f64>
    %cst_17 = arith.constant dense<-1.000000e+00> : tensor<f64>
    %242 = arith.divf %cst_17, %238 : tensor<f64>
    %243 = arith.select %240, %242, %238 : tensor<i1>, tensor<f64>
    %244 = ppl.kernel "routine"(%243) [0] : tensor<f64> -> tensor<f64>
    %cst_18 = arith.constant dense<1.5707963267948966> : tensor<f64>
    %245 = arith.divf %244, %cst_18 : tensor<f64>
    %246 = arith.mulf %cst_4, %245 : tensor<f64>
    %247 = math.log %246 : tensor<f64>
    %248 = math.log1p %246 : tensor<f64>
    %249 = arith.select %241, %247, %248 : tensor<i1>, tensor<f64>
    %250 = arith.addf %cst_4, %246 : tensor<f64>
    %251 = math.log %250 : tensor<f64>
    %252 = arith.select %240, %249, %251 : tensor<i1>, tensor<f64>
    %253 = arith.select %236, %cst_1, %252 : tensor<i1>, tensor<f64>
    %254 = arith.select %235, %cst_16, %253 : tensor<i1>, tensor<f64>
    %255 = arith.cmpf oeq, %254, %cst_16 : tensor<f64>
    %256 = math.exp %254 : tensor<f64>
    %257 = arith.select %255, %cst_1, %256 : tensor<i1>, tensor<f64>
    %258 = arith.addf %234, %257 : tensor<f64>
    %259 = arith.cmpf ole, %s, %cst_1 : tensor<f64>
    %260 = arith.cmpf ole, %cst_2, %s : tensor<f64>
    %261 = arith.mulf %cst_8, %s : tensor<f64>
    %262 = ppl.kernel "routine"(%cst_0, %261) [4] : tensor<f64>, tensor<f64> -> tensor<f64>
    %263 = arith.select %260, %cst_1, %262 : tensor<i1>, tensor<f64>
    %264 = arith.select %259, %cst_16, %263 : tensor<i1>, tensor<f64>
    %265 = arith.addf %258, %264 : tensor<f64>
    %266 = arith.cmpf ole, %s, %cst_1 : tensor<f64>
    %267 = arith.cmpf ole, %cst_2, %s : tensor<f64>
    %268 = arith.mulf %cst_8, %s : tensor<f64>
    %269 = ppl.kernel "routine"(%cst_0, %268) [5] : tensor<f64>, tensor<f64> -> tensor<f64>
    %270 = arith.select %267, %cst_16, %269 : tensor<i1>, tensor<f64>
    %271 = arith.select %266, %cst_1, %270 : tensor<i1>, tensor<f64>
    %272 = arith.addf %265, %271 : tensor<f64>
    %273 = ppl.transpose %215 order [1, 0] : tensor<12x12xf64> -> tensor<12x12xf64>
    %274 = arith.subf %215, %273 : tensor<12x12xf64>
    %275 = math.absf %274 : tensor<12x12xf64>
    %276 = ppl.gather %215[%cst_14] axis 1 : tensor<12x12xf64>[tensor<12x1xi64>] -> tensor<12x1xf64>
    %277 = ppl.reshape %276 : tensor<12x1xf64> -> tensor<12xf64>
    %278 = math.sqrt %277 : tensor<12xf64>
    %cst_19 = arith.constant dense<9.9999999999999995E-7> : tensor<f64>
    %279 = ppl.broadcast %cst_19 : tensor<f64> -> tensor<12xf64>
    %280 = arith.mulf %279, %278 : tensor<12xf64>
    %281 = ppl.reshape %280 : tensor<12xf64> -> tensor<12x1xf64>
    %282 = ppl.reshape %278 : tensor<12xf64> -> tensor<1x12xf64>
    %283 = ppl.broadcast %281 : tensor<12x1xf64> -> tensor<12x12xf64>
    %284 = ppl.broadcast %282 : tensor<1x12xf64> -> tensor<12x12xf64>
    %285 = arith.mulf %283, %284 : tensor<12x12xf64>
    %286 = arith.cmpf ole, %275, %285 : tensor<12x12xf64>
    %cst_20 = arith.constant dense<true> : tensor<i1>
    %287 = ppl.broadcast %cst_20 : tensor<i1> -> tensor<12x12xi1>
    %288 = arith.xori %286, %287 : tensor<12x12xi1>
    %289 = arith.extui %288 : tensor<12x12xi1> to tensor<12x12xi64>
    %290 = ppl.max %289 over [0, 1] : tensor<12x12xi64> -> tensor<i64>
    %cst_21 = arith.constant dense<0> : tensor<i64>
    %291 = arith.cmpi slt, %cst_21, %290 : tensor<i64>
    %292 = arith.xori %291, %cst_20 : tensor<i1>
    %293 = ppl.cholesky %215 : tensor<12x12xf64> -> tensor<12x12xf64>
    %294 = ppl.gather %293[%cst_14] axis 1 : tensor<12x12xf64>[tensor<12x1xi64>] -> tensor<12x1xf64>
    %295 = ppl.reshape %294 : tensor<12x1xf64> -> tensor<12xf64>
    %296 = ppl.broadcast %cst_1 : tensor<f64> -> tensor<12xf64>
    %297 = arith.cmpf olt, %296, %295 : tensor<12xf64>
    %298 = ppl.broadcast %cst_20 : tensor<i1> -> tensor<12xi1>
    %299 = arith.xori %297, %298 : tensor<12xi1>
    %300 = arith.extui %299 : tensor<12xi1> to tensor<12xi64>
    %301 = ppl.max %300 over [0] : tensor<12xi64> -> tensor<i64>
    %302 = arith.cmpi slt, %cst_21, %301 : tensor<i64>
    %303 = arith.xori %302, %cst_20 : tensor<i1>
    %304 = arith.andi %292, %303 : tensor<i1>
    %cst_22 = arith.constant dense<1.000000e+00> : tensor<12x1xf64>
    %305 = ppl.solve_triangular %293, %cst_22 : tensor<12x12xf64>, tensor<12x1xf64> -> tensor<12x1xf64>
    %306 = arith.mulf %305, %305 : tensor<12x1xf64>
    %307 = ppl.sum %306 over [0] : tensor<12x1xf64> -> tensor<1xf64>
    %308 = ppl.reshape %307 : tensor<1xf64> -> tensor<1x1xf64>
    %309 = ppl.detach %215 : tensor<12x12xf64>
    %310 = ppl.kernel "inverse_form"(%308, %309, %cst_22) [0] : tensor<1x1xf64>, tensor<12x12xf64>, tensor<12x1xf64> -> tensor<1x1xf64>
    %311 = ppl.reshape %310 : tensor<1x1xf64> -> tensor<1xf64>
    %312 = ppl.reshape %311 : tensor<1xf64> -> tensor<f64>
    %cst_23 = arith.constant dense<-5.000000e-01> : tensor<f64>
    %313 = arith.mulf %cst_23, %312 : tensor<f64>
    %314 = ppl.gather %293[%cst_14] axis 1 : tensor<12x12xf64>[tensor<12x1xi64>] -> tensor<12x1xf64>
    %315 = ppl.reshape %314 : tensor<12x1xf64> -> tensor<12xf64>
    %316 = math.log %315 : tensor<12xf64>
    %317 = ppl.sum %316 over [0] : tensor<12xf64> -> tensor<f64>
    %318 = arith.mulf %cst_0, %317 : tensor<f64>
    %319 = ppl.reshape %318 : tensor<f64> -> tensor<1x1xf64>
    %320 = ppl.detach %215 : tensor<12x12xf64>
    %321 = ppl.kernel "log_det"(%319, %320) [0] : tensor<1x1xf64>, tensor<12x12xf64> -> tensor<1x1xf64>
    %322 = ppl.reshape %321 : tensor<1x1xf64> -> tensor<f64>
    %323 = arith.mulf %cst_4, %322 : tensor<f64>
    %324 = arith.subf %313, %323 : tensor<f64>
    %cst_24 = arith.constant dense<11.027262398456074> : tensor<f64>
    %325 = arith.subf %324, %cst_24 : tensor<f64>
    %326 = arith.select %304, %325, %cst_16 : tensor<i1>, tensor<f64>
    %327 = arith.addf %272, %326 : tensor<f64>
    %328 = arith.cmpf olt, %cst_1, %s : tensor<f64>
    %329 = arith.cmpf olt, %s, %cst_2 : tensor<f64>
    %330 = arith.andi %328, %329 : tensor<i1>
    %331 = math.absf %p : tensor<f64>
    %332 = arith.cmpf olt, %331, %cst_2 : tensor<f64>
    %333 = arith.andi %330, %332 : tensor<i1>
    %cst_25 = arith.constant dense<-2.000000e+00> : tensor<f64>
    %334 = arith.mulf %cst_25, %s : tensor<f64>
    %335 = arith.subf %p, %cst_1 : tensor<f64>
    %336 = arith.mulf %cst_4, %335 : tensor<f64>
    %337 = math.sin %336 : tensor<f64>
    %338 = arith.mulf %337, %337 : tensor<f64>
    %339 = arith.mulf %334, %338 : tensor<f64>
    %340 = ppl.kernel "routine"(%s) [2] : tensor<f64> -> tensor<f64>
    %cst_26 = arith.constant dense<1.8378770664093456> : tensor<f64>
    %341 = arith.addf %340, %cst_26 : tensor<f64>
    %342 = arith.subf %339, %341 : tensor<f64>
    %343 = arith.select %333, %342, %cst_16 : tensor<i1>, tensor<f64>
    %344 = arith.addf %327, %343 : tensor<f64>
    ppl.factor "kernels" (%344 : tensor<f64>)
  }
}
