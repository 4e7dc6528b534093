#pragma once

// The line protocol of ppl-conformance: one JSON request in, one JSON reply out.

#include "ppl/Data/Data.h"

#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string>
#include <string_view>

namespace ppl::conformance {

using Json = rapidjson::Value;
using Writer = rapidjson::Writer<rapidjson::StringBuffer>;

enum class Mode { Eager, Jit, Passes };

// Reading. A request that breaks the protocol is an ErrorKind::BadData.

/// The member of an object, or null if it is absent or JSON's null.
const Json *findMember(const Json &object, std::string_view key);
const Json &member(const Json &object, std::string_view key);
std::string readString(const Json &json);
int64_t readInteger(const Json &json);
bool readBool(const Json &json);
Json::ConstArray readArray(const Json &json);
Json::ConstObject readObject(const Json &json);
/// A real tensor from a number or nested arrays. "nan", "inf" and "-inf" are numbers.
Tensor readTensor(const Json &json);

// Writing.

void writeString(Writer &writer, std::string_view text);
/// What readTensor() reads; null for an undefined tensor.
void writeTensor(Writer &writer, const Tensor &tensor);
/// An object of tensors.
void writeData(Writer &writer, const Data &data);
/// An array of sizes.
void writeShape(Writer &writer, const Shape &shape);

// The entry points. Each writes keys and values into a reply object that is open and has its "id".
// If one throws, what it wrote is dropped and the reply is the error: for programs its kind, for
// distributions its message.

void answerProgram(const Json &request, Writer &reply);
void answerDistribution(const Json &request, Writer &reply);

// These are defined in compiled/.
void answerCompiledProgram(const Json &request, Mode mode, Writer &reply);
void answerCompiledDistribution(const Json &request, Writer &reply);

} // namespace ppl::conformance
