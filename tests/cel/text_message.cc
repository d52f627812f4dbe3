#include "tests/cel/text_message.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include "base/text.h"

namespace muster::test {
namespace {

using google::protobuf::io::Tokenizer;

struct ThrowingErrors : google::protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int, const std::string& message) override{
#else
  void RecordError(int line, int, absl::string_view message) override {
#endif
      throw std::runtime_error(Cat("line ", line + 1, ": ", message));
}
};  // namespace

std::string TakeToken(Tokenizer& tokens) {
  if (tokens.current().type == Tokenizer::TYPE_END) throw std::runtime_error("the file ends early");
  std::string text = tokens.current().text;
  tokens.Next();
  return text;
}

bool TakeIf(Tokenizer& tokens, std::string_view text) {
  if (tokens.current().text != text) return false;
  tokens.Next();
  return true;
}

TextField ReadField(Tokenizer& tokens) {
  TextField field{.name = TakeToken(tokens)};
  while (field.name.starts_with('[') && !field.name.ends_with(']')) field.name += TakeToken(tokens);
  TakeIf(tokens, ":");
  if (TakeIf(tokens, "{")) {
    while (!TakeIf(tokens, "}")) field.fields.push_back(ReadField(tokens));
  } else if (tokens.current().type == Tokenizer::TYPE_STRING) {
    while (tokens.current().type == Tokenizer::TYPE_STRING) {
      Tokenizer::ParseStringAppend(TakeToken(tokens), &field.scalar);
    }
  } else {
    if (TakeIf(tokens, "-")) field.scalar = "-";
    field.scalar += TakeToken(tokens);
  }
  TakeIf(tokens, ",");
  return field;
}

}  // namespace muster::test

const TextField* TextField::Find(std::string_view wanted) const {
  const auto found = std::ranges::find(fields, wanted, &TextField::name);
  return found == fields.end() ? nullptr : &*found;
}

const TextField& TextField::operator[](std::string_view wanted) const {
  if (const TextField* found = Find(wanted)) return *found;
  throw std::runtime_error(Cat(name, " has no field ", wanted));
}

TextField ReadTextMessage(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  google::protobuf::io::IstreamInputStream stream(&file);
  ThrowingErrors errors;
  Tokenizer tokens(&stream, &errors);
  tokens.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  tokens.Next();
  TextField message;
  while (tokens.current().type != Tokenizer::TYPE_END) message.fields.push_back(ReadField(tokens));
  return message;
}

}  // namespace muster::test
