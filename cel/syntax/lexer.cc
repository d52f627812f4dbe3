#include "cel/syntax/lexer.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/code_points.h"
#include "base/text.h"

namespace muster::cel {
namespace {

void AppendCodePoint(std::string& text, uint32_t code) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const uint32_t lead = extra == 0 ? 0 : 0xFF80U >> extra;
  text += static_cast<char>(lead | (code >> (6 * extra)));
  for (int i = extra - 1; i >= 0; --i) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

bool IsWordCharacter(unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsQuote(char c) { return c == '"' || c == '\''; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token Next() {
    SkipBlanks();
    start_ = at_;
    if (at_ == text_.size()) return Make(TokenKind::kEnd, "");
    if (absl::ascii_isdigit(Peek(Peek() == '.' ? 1 : 0))) return ReadNumber();
    const bool bytes = TakeOneOf("bB");
    const bool raw = TakeOneOf("rR");
    if (IsQuote(Peek())) return ReadQuoted(bytes, raw);
    at_ = start_;
    if (TakeWhile(IsWordCharacter)) return Make(TokenKind::kWord, Taken());
    if (Take("`")) return ReadQuotedName();
    if (Take("==") || Take("!=") || Take("<=") || Take(">=") || Take("&&") || Take("||") ||
        TakeOneOf("()[]{}.,?:+-*/%!<>")) {
      return Make(TokenKind::kPunctuation, Taken());
    }
    throw CompileError(at_, Cat("unexpected character ", Quoted(FirstCodePoints(text_.substr(at_), 1))));
  }

 private:
  char Peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view Taken() const { return text_.substr(start_, at_ - start_); }
  Token Make(TokenKind kind, std::string_view text) const { return {kind, start_, std::string(text)}; }

  bool Take(std::string_view prefix) {
    if (!text_.substr(at_).starts_with(prefix)) return false;
    at_ += prefix.size();
    return true;
  }

  bool TakeOneOf(std::string_view characters) {
    if (characters.find(Peek()) == std::string_view::npos) return false;
    ++at_;
    return true;
  }

  bool TakeWhile(bool (*wanted)(unsigned char)) {
    const size_t from = at_;
    while (wanted(Peek())) ++at_;
    return at_ > from;
  }

  void SkipBlanks() {
    while (true) {
      if (Take("//")) {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (!TakeOneOf(" \t\n\r\f")) {
        return;
      }
    }
  }

  Token ReadNumber() {
    if (Take("0x")) {
      if (!TakeWhile(absl::ascii_isxdigit)) throw CompileError(start_, "0x has no digits");
    } else {
      TakeWhile(absl::ascii_isdigit);
      const size_t end_of_integer = at_;
      if (absl::ascii_isdigit(Peek(1)) && Take(".")) TakeWhile(absl::ascii_isdigit);
      if (TakeOneOf("eE")) {
        TakeOneOf("+-");
        if (!TakeWhile(absl::ascii_isdigit)) throw CompileError(start_, "the exponent has no digits");
      }
      if (at_ > end_of_integer) return Make(TokenKind::kDouble, Taken());
    }
    const std::string_view digits = Taken();
    return Make(TakeOneOf("uU") ? TokenKind::kUint : TokenKind::kInt, digits);
  }

  Token ReadQuotedName() {
    const auto allowed = [](unsigned char c) {
      return IsWordCharacter(c) || c == '.' || c == '-' || c == '/' || c == ' ';
    };
    if (!TakeWhile(allowed) || !Take("`")) throw CompileError(start_, "malformed name in backquotes");
    return Make(TokenKind::kQuotedName, Taken().substr(1, Taken().size() - 2));
  }

  Token ReadQuoted(bool bytes, bool raw) {
    const bool triple = Peek(1) == Peek() && Peek(2) == Peek();
    const std::string_view quote = text_.substr(at_, triple ? 3 : 1);
    at_ += quote.size();
    std::string value;
    while (!Take(quote)) {
      if (at_ == text_.size() || (!triple && (Peek() == '\n' || Peek() == '\r'))) {
        throw CompileError(start_, "the string has no closing quote");
      }
      if (!raw && Take("\\")) {
        ReadEscape(bytes, value);
      } else if (Take("\r\n") || Take("\r")) {
        value += '\n';
      } else {
        value += text_[at_++];
      }
    }
    return Make(bytes ? TokenKind::kBytes : TokenKind::kString, value);
  }

  void ReadEscape(bool bytes, std::string& value) {
    const size_t backslash = at_ - 1;
    if (const size_t simple = std::string_view("abfnrtv\\?\"'`").find(Peek());
        simple != std::string_view::npos) {
      value += std::string_view("\a\b\f\n\r\t\v\\?\"'`")[simple];
      ++at_;
      return;
    }
    const bool octal = Peek() >= '0' && Peek() <= '3';
    size_t length = octal ? 3 : 0;
    if (TakeOneOf("xX")) {
      length = 2;
    } else if (!bytes && TakeOneOf("uU")) {
      length = text_[at_ - 1] == 'u' ? 4 : 8;
    }
    const std::string_view digits = text_.substr(at_, length);
    uint32_t code = 0;
    const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), code, octal ? 8 : 16);
    if (read.ec != std::errc() || std::cmp_not_equal(read.ptr - digits.data(), length) || code > 0x10FFFF ||
        (code >= 0xD800 && code <= 0xDFFF)) {
      throw CompileError(backslash, "invalid escape sequence");
    }
    at_ += length;
    if (bytes) {
      value += static_cast<char>(code);
    } else {
      AppendCodePoint(value, code);
    }
  }

  std::string_view text_;
  size_t start_ = 0;
  size_t at_ = 0;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view expression) {
  Lexer lexer(expression);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.Next());
  } while (tokens.back().kind != TokenKind::kEnd);
  return tokens;
}

}  // namespace muster::cel
