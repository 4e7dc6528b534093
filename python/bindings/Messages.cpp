// Errors and warnings, and the lines of Python that they name.

#include "Bindings.h"

#include <unordered_map>

namespace ppl::python {

namespace {

/// Set while a captured model is replayed, whose frames are all the package's own.
constinit thread_local Location replayedLine;

/// The file of a frame, at line 0. It is unknown if the frame is the package's own.
Location fileOf(PyFrameObject *frame) {
  // Each name is kept alive, so that its address is not used again.
  static std::unordered_map<PyObject *, Location> files;
  nb::object name =
      nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetCode(frame))).attr("co_filename");
  if (const auto known = files.find(name.ptr()); known != files.end())
    return known->second;
  const nb::object path = packageFunction("_errors", "users_file")(name);
  return files[name.release().ptr()] =
             path.is_none() ? Location() : detail::makeLocation(nb::cast<std::string>(path), 0, 0);
}

Location userLine() {
  if (replayedLine.known())
    return replayedLine;
  for (nb::object held = nb::borrow(reinterpret_cast<PyObject *>(PyEval_GetFrame())); held;) {
    auto *frame = reinterpret_cast<PyFrameObject *>(held.ptr());
    if (Location location = fileOf(frame); location.known()) {
      location.line = PyFrame_GetLineNumber(frame);
      return location;
    }
    held = nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetBack(frame)));
  }
  return {};
}

std::optional<std::pair<std::string, uint32_t>> lineOf(Location location) {
  if (!location.known())
    return std::nullopt;
  return std::pair(location.file, location.line);
}

void translate(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    const nb::object made = packageFunction("_errors", "make_error")(
        error.kind(), nb::bytes(error.cause().c_str()), error.site(), lineOf(error.location()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

} // namespace

AtUserLine::AtUserLine() : scope_(userLine()) { prepareThread(); }

void prepareThread() {
  thread_local bool isPrepared = false;
  if (std::exchange(isPrepared, true))
    return;
  // It outlives every thread.
  static auto *const params = new ParamStoreMessenger(ParamStore());
  params->enter();
  setWarningHandler([](const Warning &warning) {
    const nb::gil_scoped_acquire gil;
    const Warning text{.cause = warning.cause, .site = warning.site};
    packageFunction("_errors", "warn")(text.str(), lineOf(warning.location));
  });
}

void bindMessages(nb::module_ &module) {
  nb::enum_<ErrorKind>(module, "ErrorKind", "The cause of an Error.")
      .value("BAD_BLOCK", ErrorKind::BadBlock)
      .value("BAD_BLOCK_PLATE", ErrorKind::BadBlockPlate)
      .value("BAD_DATA", ErrorKind::BadData)
      .value("BAD_INDEX", ErrorKind::BadIndex)
      .value("BAD_OBSERVATION", ErrorKind::BadObservation)
      .value("BAD_OUTPUT", ErrorKind::BadOutput)
      .value("BAD_PARAMETER", ErrorKind::BadParameter)
      .value("BAD_PLATE", ErrorKind::BadPlate)
      .value("BAD_PROGRAM", ErrorKind::BadProgram)
      .value("BAD_REPLAY", ErrorKind::BadReplay)
      .value("BAD_SCALE", ErrorKind::BadScale)
      .value("BAD_START", ErrorKind::BadStart)
      .value("BAD_USAGE", ErrorKind::BadUsage)
      .value("DISCRETE_LATENT", ErrorKind::DiscreteLatent)
      .value("DUPLICATE_SITE", ErrorKind::DuplicateSite)
      .value("ENUMERATION_SCALE", ErrorKind::EnumerationScale)
      .value("INTERRUPTED", ErrorKind::Interrupted)
      .value("INTRACTABLE", ErrorKind::Intractable)
      .value("LATENT_BRANCH", ErrorKind::LatentBranch)
      .value("MISSING_KEY", ErrorKind::MissingKey)
      .value("NOT_CONJUGATE", ErrorKind::NotConjugate)
      .value("PLATE_COLLISION", ErrorKind::PlateCollision)
      .value("SHAPE_MISMATCH", ErrorKind::ShapeMismatch)
      .value("STALE_PROGRAM", ErrorKind::StaleProgram)
      .value("TOO_LARGE", ErrorKind::TooLarge)
      .value("UNKNOWN_SITE", ErrorKind::UnknownSite)
      .value("UNRECORDED_DRAW", ErrorKind::UnrecordedDraw)
      .value("UNSUPPORTED", ErrorKind::Unsupported);
  nb::register_exception_translator(translate);

  module.def(
      "set_replayed_line",
      [](const std::optional<std::pair<std::string_view, uint32_t>> &line) {
        replayedLine = line ? detail::makeLocation(line->first, line->second, 0) : Location();
      },
      "line"_a.none());
}

} // namespace ppl::python
