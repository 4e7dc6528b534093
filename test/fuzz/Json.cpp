// JSON data, which must also survive being written and read again.

#include "Fuzz.h"

#include "ppl/Data/Data.h"

void ppl::test::fuzz(std::string_view bytes) {
  const std::string text = Data::parseJson(bytes).toJson();
  try {
    if (Data::parseJson(text).toJson() != text)
      throw std::logic_error("this is read back as other data: " + text);
  } catch (const Error &error) {
    throw std::logic_error(error.cause() + ", in " + text);
  }
}
