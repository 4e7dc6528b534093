#include "Bindings.h"
#include "Data/DataEntries.h"
#include "Data/Table/LabelColumn.h"

namespace ppl::python {

void bindData(nb::module_ &module) {
  using Strings = std::vector<std::string>;
  nb::class_<Data>(module, "Data", "The named tensors that a model is called with.")
      .def(nb::init<>())
      .def(
          "__getitem__", [](const Data &data, const std::string &key) { return data[key]; },
          atUserLine)
      .def("__contains__", &Data::contains)
      .def("__len__", &Data::size)
      .def("__iter__", [](const Data &data) { return iterate(data.keys()); })
      .def("__repr__", [](const Data &data) { return nb::str("Data({})").format(data.keys()); })
      .def("keys", [](const Data &data) { return data.keys(); })
      .def(
          "labels", [](const Data &data, const std::string &key) { return data.labels(key); },
          "key"_a, atUserLine, "What each value of a column of labels stands for, from 0.");

  // Data is immutable in Python. These fill one that is being made.
  module
      .def("set_entry",
           [](Data &data, const std::string &key, const Tensor &value) { data.set(key, value); })
      .def("set_unreadable",
           [](Data &data, const std::string &key, const std::string &problem) {
             detail::DataEntries::edit(data).addUnreadable(key, problem);
           })
      .def("set_label_column",
           [](Data &data, const std::string &key, const Strings &cells, const Strings &categories,
              bool isOrdered) { detail::setLabelColumn(data, key, cells, categories, isOrdered); });

  module.def(
      "load_data", [](const std::filesystem::path &path) { return Data::load(path); }, "path"_a,
      withoutGil, "Reads a table, a JSON object or an .npy file, by its extension.");
}

} // namespace ppl::python
