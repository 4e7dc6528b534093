// ppl-conformance answers the requests of cases/check_programs.py and cases/check_distributions.py.

#include "Case.h"

#include <charconv>
#include <cstdlib>
#include <iostream>
#include <map>

using namespace ppl;
using namespace ppl::conformance;

namespace {

/// A document whose numbers are correctly rounded, denormals included, which RapidJSON's are not.
class Request : public rapidjson::Document {
public:
  void parse(const std::string &line) {
    auto generate = [&](rapidjson::Document &) {
      rapidjson::StringStream stream(line.c_str());
      return !rapidjson::Reader()
                  .Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, *this)
                  .IsError();
    };
    Populate(generate);
  }

  bool RawNumber(const char *text, rapidjson::SizeType length, bool) {
    int64_t integer = 0;
    auto [end, status] = std::from_chars(text, text + length, integer);
    if (end == text + length && status == std::errc())
      return Int64(integer);
    return Double(std::strtod(std::string(text, length).c_str(), nullptr));
  }
};

enum class Suite { Programs, Distributions };

void answer(const Json &request, Suite suite, Mode mode, Writer &reply) {
  if (mode == Mode::Eager)
    return suite == Suite::Programs ? answerProgram(request, reply)
                                    : answerDistribution(request, reply);
  return suite == Suite::Programs ? answerCompiledProgram(request, mode, reply)
                                  : answerCompiledDistribution(request, reply);
}

/// One line of reply: the request's "id", and what `fill` writes.
template <class Fill>
std::string makeReply(const Json &request, Fill fill) {
  rapidjson::StringBuffer buffer;
  Writer reply(buffer);
  reply.StartObject();
  if (const Json *id = request.IsObject() ? findMember(request, "id") : nullptr) {
    reply.Key("id");
    id->Accept(reply);
  }
  fill(reply);
  reply.EndObject();
  return buffer.GetString();
}

std::string replyTo(const std::string &line, Suite suite, Mode mode) {
  Request request;
  request.parse(line);
  try {
    return makeReply(request, [&](Writer &reply) { answer(request, suite, mode, reply); });
  } catch (const Error &error) {
    return makeReply(request, [&](Writer &reply) {
      reply.Key("error");
      writeString(reply, suite == Suite::Programs ? errorKindName(error.kind()) : error.what());
      reply.Key("message");
      writeString(reply, error.what());
    });
  }
}

} // namespace

int main(int argc, char **argv) {
  const std::map<std::string, Suite> suites = {{"programs", Suite::Programs},
                                               {"distributions", Suite::Distributions}};
  const std::map<std::string, Mode> modes = {
      {"eager", Mode::Eager}, {"jit", Mode::Jit}, {"passes", Mode::Passes}};
  if (argc != 3 || !suites.contains(argv[1]) || !modes.contains(argv[2]) ||
      (suites.at(argv[1]) == Suite::Distributions && modes.at(argv[2]) == Mode::Passes)) {
    std::cerr << "usage: ppl-conformance programs eager|jit|passes\n"
                 "       ppl-conformance distributions eager|jit\n";
    return 2;
  }
  for (std::string line; std::getline(std::cin, line);)
    if (line.find_first_not_of(" \t\r") != std::string::npos)
      std::cout << replyTo(line, suites.at(argv[1]), modes.at(argv[2])) << std::endl;
  return std::cout ? 0 : 1;
}
