#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "cel/syntax/lexer.h"

namespace muster::cel {

// The parser's place among the tokens. It never moves past the end.
class TokenReader {
 public:
  explicit TokenReader(std::string_view expression) : tokens_(Tokenize(expression)) {}

  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  size_t offset() const { return Peek().offset; }
  bool At(TokenKind kind, size_t ahead = 0) const { return Peek(ahead).kind == kind; }
  // Whether the token is this punctuation or word.
  bool At(std::string_view text, size_t ahead = 0) const {
    return (At(TokenKind::kPunctuation, ahead) || At(TokenKind::kWord, ahead)) && Peek(ahead).text == text;
  }

  void Skip(size_t count) { at_ += count; }
  const Token& Take() {
    const Token& token = Peek();
    Skip(1);
    return token;
  }
  bool Take(std::string_view text) {
    if (!At(text)) return false;
    Skip(1);
    return true;
  }
  void Expect(std::string_view text) {
    if (!Take(text)) FailExpecting(Quoted(text));
  }

  [[noreturn]] void FailExpecting(std::string_view wanted) const {
    throw CompileError(offset(), Cat("syntax error: expected ", wanted, ", found ",
                                     At(TokenKind::kEnd) ? "the end" : Quoted(Peek().text)));
  }

 private:
  std::vector<Token> tokens_;
  size_t at_ = 0;
};

}  // namespace muster::cel
