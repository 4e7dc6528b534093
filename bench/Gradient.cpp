#include "Gradient.h"

#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/istreamwrapper.h>
#include <rapidjson/writer.h>

#include <chrono>
#include <cmath>
#include <fstream>

namespace ppl::bench {

namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

const rapidjson::Value *findMember(const rapidjson::Value &object, const char *key) {
  return object.IsObject() && object.HasMember(key) ? &object[key] : nullptr;
}

/// Evaluates a model at its points in turn.
class Evaluator {
public:
  Evaluator(const CompiledModel &model, const std::vector<Data> &points)
      : model_(model), gradient_(model.dimension()) {
    for (const Data &point : points) {
      points_.push_back(model.layout().pack(point));
      // The spare element keeps the shifted point of timeBatch() in bounds.
      points_.back().push_back(0);
    }
  }

  /// The log density and gradient at one point, as JSON.
  std::string answer(size_t point) {
    double logDensity = evaluate(points_[point].data());
    return fmt::format(R"({{"log_density": {:.17g}, "gradient": {}}})", logDensity,
                       model_.layout().unpack(gradient_).toJson());
  }

  /// The seconds that this many passes over the points take.
  double timeBatch(int64_t passes) {
    Clock::time_point start = Clock::now();
    double last = 0;
    // In a sampler two evaluations cannot overlap in the processor, so here the address of each
    // point waits for the last result.
    for (int64_t pass = 0; pass < passes; ++pass)
      for (const std::vector<double> &point : points_)
        last = evaluate(point.data() + (last > 1e300));
    return secondsSince(start);
  }

private:
  double evaluate(const double *point) {
    return model_.logDensity({point, gradient_.size()}, gradient_);
  }

  const CompiledModel &model_;
  std::vector<std::vector<double>> points_;
  std::vector<double> gradient_;
};

/// The seconds per pass of the fastest batch that lasts a twentieth of the time or more.
double fastestPass(Evaluator &evaluator, double seconds) {
  double best = INFINITY;
  int64_t passes = 1;
  for (Clock::time_point start = Clock::now(); std::isinf(best) || secondsSince(start) < seconds;) {
    double elapsed = evaluator.timeBatch(passes);
    if (elapsed < seconds / 20)
      passes *= 2;
    else
      best = std::min(best, elapsed / static_cast<double>(passes));
  }
  return best;
}

} // namespace

std::vector<Data> loadPoints(const std::filesystem::path &path) {
  auto malformed = [&] {
    return Error(ErrorKind::BadData,
                 path.string() + R"( must hold {"points": [{"unconstrained": {...}}, ...]})");
  };
  std::ifstream file(path);
  rapidjson::IStreamWrapper stream(file);
  rapidjson::Document document;
  document.ParseStream<rapidjson::kParseFullPrecisionFlag>(stream);
  const rapidjson::Value *list = findMember(document, "points");
  if (!list || !list->IsArray() || list->Empty())
    throw malformed();

  std::vector<Data> points;
  for (const rapidjson::Value &item : list->GetArray()) {
    const rapidjson::Value *point = findMember(item, "unconstrained");
    if (!point)
      throw malformed();
    rapidjson::StringBuffer text;
    rapidjson::Writer<rapidjson::StringBuffer> writer(text);
    point->Accept(writer);
    points.push_back(Data::parseJson(text.GetString(), path.string()));
  }
  return points;
}

std::string benchmarkGradient(ModelFunction model, const Data &data,
                              const std::vector<Data> &points, double seconds,
                              const CompileOptions &options) {
  Clock::time_point start = Clock::now();
  CompiledModel compiled = compile(model, data, options);
  Evaluator evaluator(compiled, points);
  std::vector<std::string> answers{evaluator.answer(0)};
  double compileSeconds = secondsSince(start);

  for (size_t point = 1; point < points.size(); ++point)
    answers.push_back(evaluator.answer(point));
  double nanoseconds = 1e9 * fastestPass(evaluator, seconds) / static_cast<double>(points.size());
  return fmt::format(R"({{"compile_seconds": {}, "ns_per_gradient": {}, "points": [{}]}})",
                     compileSeconds, nanoseconds, fmt::join(answers, ", "));
}

} // namespace ppl::bench
