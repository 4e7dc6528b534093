#include "ppl/Effects/Messenger.h"

#include <atomic>

namespace ppl {

/// Never empty, and never changed once a messenger has it, since copies share it.
struct Messenger::Operations {
  std::map<std::pair<std::string, bool>, Operation> byTypeAndPost;
};

bool Messenger::runOperation(Message &message, bool post) const {
  // The operation may unregister itself.
  const std::shared_ptr<const Operations> operations = operations_;
  auto found = operations->byTypeAndPost.find({std::string(message.typeName()), post});
  if (found == operations->byTypeAndPost.end())
    return false;
  found->second(message);
  return true;
}

void Messenger::process(Message &message) {
  if (operations_ && runOperation(message, /*post=*/false))
    return;
  if (message.type == MessageType::Sample)
    processSample(message);
  else if (message.type == MessageType::Param)
    processParam(message);
  else if (message.type == MessageType::Effect)
    processEffect(message);
}

void Messenger::postprocess(Message &message) {
  if (operations_ && runOperation(message, /*post=*/true))
    return;
  if (message.type == MessageType::Sample)
    postprocessSample(message);
  else if (message.type == MessageType::Param)
    postprocessParam(message);
  else if (message.type == MessageType::Effect)
    postprocessEffect(message);
}

void Messenger::registerOperation(const std::string &type, Operation operation,
                                  OperationOptions options) {
  if (type.empty() || !operation)
    throw Error(ErrorKind::BadUsage,
                "an operation needs a function and the type of its messages, such as 'sample'");
  Operations operations = operations_ ? *operations_ : Operations();
  operations.byTypeAndPost[{type, options.post}] = std::move(operation);
  operations_ = std::make_shared<const Operations>(std::move(operations));
}

void Messenger::unregisterOperation(const std::string &type) {
  if (!operations_)
    return;
  Operations rest = *operations_;
  std::erase_if(rest.byTypeAndPost, [&](const auto &entry) { return entry.first.first == type; });
  operations_ =
      rest.byTypeAndPost.empty() ? nullptr : std::make_shared<const Operations>(std::move(rest));
}

ReentrantMessenger::ReentrantMessenger() {
  static std::atomic<uint64_t> count = 0;
  identity_ = ++count;
}

} // namespace ppl
