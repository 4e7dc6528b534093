// What inference gives: draws, their summary, and scores.

#include "Bindings.h"

namespace ppl::python {

namespace {

using Path = const std::filesystem::path &;
using Name = const std::string &;
using Strings = std::vector<std::string>;

void bindSummary(nb::module_ &m) {
  using Row = Summary::Row;
  nb::class_<Row>(m, "SummaryRow", "What draws say of one element of a site.")
      .def_ro("name", &Row::name)
      .def_ro("site", &Row::site)
      .def_ro("mean", &Row::mean)
      .def_ro("sd", &Row::sd)
      .def_ro("quantiles", &Row::quantiles)
      .def_ro("mcse", &Row::mcse)
      .def_ro("ess_bulk", &Row::essBulk)
      .def_ro("ess_tail", &Row::essTail)
      .def_ro("r_hat", &Row::rHat);
  nb::class_<Summary>(m, "Summary", "What draws say of each element, and whether to trust them.")
      .def(
          "__getitem__", [](const Summary &self, Name name) { return self[name]; }, atUserLine)
      .def("__repr__", [](const Summary &self) { return self.str(); })
      .def_prop_ro("rows", [](const Summary &self) { return self.rows; })
      .def_ro("notes", &Summary::notes)
      .def_prop_ro("warnings", [](const Summary &self) {
        Strings messages;
        for (const Summary::Warning &warning : self.warnings)
          messages.push_back(warning.message);
        return messages;
      });
}

void bindDraws(nb::module_ &m) {
  using D = const Draws &;
  nb::class_<Draws>(m, "Draws", "Draws of a model's sites, in chains.")
      .def(
          "__getitem__", [](D self, Name name) { return toArray(self[name]); }, atUserLine,
          "A site or a statistic as [chain, draw, ...].")
      .def(
          "pooled", [](D self, Name name) { return toArray(self.pooled(name)); }, "name"_a,
          atUserLine, "The same with all chains along one axis.")
      .def("__contains__", &Draws::contains)
      .def("__len__", &Draws::size)
      .def("__repr__",
           [](D self) {
             return nb::str("<{} draws of {} in {} chains>")
                 .format(self.size(), self.sites(), self.chains().size());
           })
      .def("__iter__", [](D self) { return iterate(self.sites()); })
      .def_prop_ro("chains", [](D self) { return self.chains().size(); })
      .def("keys", [](D self) { return self.sites(); })
      .def_prop_ro("statistics", [](D self) { return self.statistics(); })
      .def_prop_ro("stopped", &Draws::stopped, "Whether Ctrl-C ended the run early.")
      .def(
          "labels", [](D self, Name site, int64_t axis) { return self.labels(site, axis); },
          "site"_a, "axis"_a = 0, atUserLine,
          "What each position along an axis of one draw stands for.")
      .def(
          "summary",
          [](D self, const Strings &sites, const std::vector<double> &probabilities) {
            return summary(self, {.probabilities = probabilities, .sites = sites});
          },
          "sites"_a = nb::tuple(),
          "probabilities"_a = nb::tuple(nb::cast(SummaryOptions().probabilities)), withoutGil)
      .def(
          "save",
          [](D self, Path folder, bool overwrite) {
            saveDraws(self, folder, {.overwrite = overwrite});
          },
          "folder"_a, "overwrite"_a = false, withoutGil, "Writes a folder of Stan CSV files.")
      .def(
          "save_report",
          [](D self, Path path, bool overwrite) {
            saveReport(self, path, {.overwrite = overwrite});
          },
          "path"_a, "overwrite"_a = false, withoutGil, "Writes a page of HTML.")
      .def(
          "to_arviz",
          [](nb::handle self, nb::handle predictions) {
            return nb::cast<nb::any>(packageFunction("_arviz", "to_arviz")(self, predictions));
          },
          "predictions"_a = nb::none(),
          "The draws for ArviZ, with the replicates and likelihoods from `predict`.");
  m.def(
      "load_draws", [](Path path) { return loadDraws(path); }, "path"_a, withoutGil,
      "Reads draws that pplc or CmdStan wrote.");
}

void bindScores(nb::module_ &m) {
  nb::class_<Loo>(m, "Loo", "How well a fit predicts observations that it has not seen.")
      .def("__repr__", &Loo::str)
      .def_ro("elpd", &Loo::elpd)
      .def_ro("se", &Loo::se)
      .def_ro("p_loo", &Loo::pLoo)
      .def_prop_ro(
          "pointwise", [](const Loo &self) { return toArray(tensor(self.pointwise)); },
          nb::rv_policy::move)
      .def_prop_ro(
          "pareto_k", [](const Loo &self) { return toArray(tensor(self.paretoK)); },
          nb::rv_policy::move)
      .def_ro("warnings", &Loo::warnings);

  using Row = Comparison::Row;
  nb::class_<Row>(m, "ComparisonRow")
      .def_ro("name", &Row::name)
      .def_ro("elpd", &Row::elpd)
      .def_ro("difference", &Row::difference)
      .def_ro("difference_se", &Row::differenceSe)
      .def_ro("weight", &Row::weight);
  nb::class_<Comparison>(m, "Comparison",
                         "Fits of the same observations, from the best to the worst.")
      .def(
          "__getitem__", [](const Comparison &self, Name name) { return self[name]; }, atUserLine)
      .def("__repr__", &Comparison::str)
      .def_prop_ro("rows", [](const Comparison &self) { return self.rows; });
  m.def(
      "compare",
      [](const std::map<std::string, Loo> &fits) { return compare({fits.begin(), fits.end()}); },
      "fits"_a, atUserLine, "Ranks fits by their `loo`.");

  nb::class_<SviResult>(m, "SviResult")
      .def_ro("converged", &SviResult::converged)
      .def_ro("loss", &SviResult::loss)
      .def_prop_ro(
          "losses", [](const SviResult &self) { return toArray(tensor(self.losses)); },
          nb::rv_policy::move)
      .def_ro("stopped", &SviResult::stopped);
}

} // namespace

void bindResults(nb::module_ &module) {
  bindSummary(module);
  bindDraws(module);
  bindScores(module);
}

} // namespace ppl::python
