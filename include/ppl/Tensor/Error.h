#pragma once

#include <cstdint>
#include <exception>
#include <source_location>
#include <string>

namespace ppl {

/// A line of the user's C++ or IR. Lines inside pplc itself count as unknown.
struct Location {
  Location() = default;
  Location(std::source_location source) {
    // The build spells the library's own files "<pplc>/...".
    const char *name = source.file_name();
    if (name[0] == '\0' || name[0] == '<')
      return;
    file = name;
    line = source.line();
    column = source.column();
  }

  bool known() const { return file != nullptr; }
  /// "file:line", or nothing if the location is unknown.
  std::string str() const;

  /// Valid until the process ends.
  const char *file = nullptr;
  uint32_t line = 0;
  uint32_t column = 0;
};

/// The cause of an Error. Later releases may add to the end of the list.
enum class ErrorKind {
  /// A data file that cannot be read, or an entry of the wrong type.
  BadData,
  /// An index that is out of range or not a whole number.
  BadIndex,
  /// An observed value outside the support.
  BadObservation,
  /// A parameter outside its domain, or a matrix that cannot be factorised.
  BadParameter,
  /// A plate with an invalid size, axis or subsample, or one that is used in two ways.
  BadPlate,
  /// Options of blockPlate that pick no one plate.
  BadBlockPlate,
  /// IR or a pipeline that does not parse or verify.
  BadProgram,
  /// A replay with nothing to give, or of a site that is not latent.
  BadReplay,
  /// A scale that is not positive and finite.
  BadScale,
  /// A call that breaks the contract at its declaration.
  BadUsage,
  /// A discrete site without a value, in a model that is being compiled.
  DiscreteLatent,
  /// Two sites of one name in one run.
  DuplicateSite,
  /// C++ asked for the number in a latent while the model was being compiled.
  LatentBranch,
  /// A name that the data, the draws or the param store lacks.
  MissingKey,
  /// Two active plates with one name or one axis.
  PlateCollision,
  /// Shapes that do not fit each other, a plate or an operation.
  ShapeMismatch,
  /// A program that was traced for other data, and cannot be traced again.
  StaleProgram,
  /// A handler or an option names a site that the model lacks.
  UnknownSite,
  /// A random draw outside any recorded site, in a model that is being compiled.
  UnrecordedDraw,
  /// A valid request that this family, or this way of running a model, cannot meet.
  Unsupported,
  /// Enumerated sites that no order of elimination sums out: crossed plates, a plate whose elements
  /// are not independent, or a carry that depends on all earlier states.
  Intractable,
  /// Enumerated sites and the terms that depend on them, without one common scalar scale.
  EnumerationScale,
  /// Work that would pass a limit stated in the manual.
  TooLarge,
  /// Options of block that contradict each other.
  BadBlock,
  /// A site that collapse cannot integrate out.
  NotConjugate,
  /// Work that its caller has asked to stop.
  Interrupted,
  /// No starting point of inference has a finite log density and gradient.
  BadStart,
  /// A file that cannot be written.
  BadOutput,
};

/// Every fault that pplc finds. what() reads "file:line: site 'name': cause", in words that later
/// releases may improve, so a program should look at kind().
class Error : public std::exception {
public:
  /// An unknown location stands for the user's line that is being served, if there is one.
  Error(ErrorKind kind, std::string cause, Location location = {});

  const char *what() const noexcept override { return text_.c_str(); }
  ErrorKind kind() const noexcept { return kind_; }
  /// The message without its location and site.
  const std::string &cause() const noexcept { return cause_; }
  /// Empty if the error belongs to no site.
  const std::string &site() const noexcept { return site_; }
  Location location() const noexcept { return location_; }

  /// Names the site, and the location too if it was unknown. The first site given stays.
  Error &atSite(const std::string &site, Location location = {});
  /// Appends a paragraph to the cause.
  Error &addNote(const std::string &note);

private:
  void compose();

  ErrorKind kind_;
  std::string cause_;
  std::string site_;
  Location location_;
  std::string text_;
};

} // namespace ppl
