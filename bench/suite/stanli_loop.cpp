// Calls stanli's gradient in a loop, so that its time holds none of Python's.

using Gradient = int (*)(void *model, const double *point, double *value, double *gradient);

/// Evaluates the `count` points, which are `stride` doubles apart, `cycles` times. Each address
/// waits for the last result, as in a sampler. Returns how many evaluations failed.
extern "C" long runCycles(Gradient evaluate, void *model, const double *points, long count,
                          long stride, double *gradient, long cycles) {
  double last = 0;
  long failures = 0;
  for (long cycle = 0; cycle < cycles; ++cycle)
    for (long i = 0; i < count; ++i)
      failures += evaluate(model, points + i * stride + (last > 1e300), &last, gradient) != 0;
  return failures;
}
