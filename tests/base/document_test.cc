#include "base/document.h"

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "base/text.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

Field Root(const std::string& text) {
  const absl::StatusOr<Field> root = Field::Parse(text, "f.yaml");
  INFO(root.status());
  REQUIRE(root.ok());
  return *root;
}

std::string SyntaxError(const std::string& text) {
  return std::string(Field::Parse(text, "f.yaml").status().message());
}

std::string ReadError(const std::string& text, const std::function<void(const Field&)>& read) {
  const Field root = Root(text);
  read(root);
  return std::string(root.status().message());
}

std::string Repeated(const std::string& part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}

TEST_CASE("every spelling of a document gives the same values") {
  const std::string text = GENERATE(
      as<std::string>(), "a:\n  n: 2\n  list: [x/😀, y2]",
      "---\na:\n  list:\n  - x/😀 # note\n  - 'y2'\n  n: 2\n---\n",
      "# note\n---\n---\n{a: {n: 2, list: [x/😀, y2]}}\n...\n", "{a: {n: 2, list: [x/😀, y2]}}",
      "{\n\t\"a\": {\n\t\t\"n\":2,\n\t\t\"list\": [\"x\\/\\ud83d\\ude00\", \"y2\"]\n\t}\n}\n",
      "// note\n{\"a\": { // note\n\"n\": 2.0, \"list\": [\"x/😀\", \"y2\",],}}",
      "l: &l [x/😀, y2]\none: &one {n: 1, list: *l}\ntwo: &two {list: []}\na:\n  <<: [*one, *two]\n  n: 2");
  CAPTURE(text);
  const Field root = Root(text);
  CHECK(root["a"]["n"].Int(0) == 2);
  CHECK(root["a"]["list"].Strings() == std::vector<std::string>{"x/😀", "y2"});
  CHECK(root["a"].Entries().size() == 2);
  CHECK(root.status().ok());
}

TEST_CASE("scalars have the types that Kubernetes gives them") {
  const Field root = Root(
      "{a: yes, b: Off, c: 0x1F, d: 010, e: 1_000, f: 1e3, g: -2.5, h: 2024-01-02, i: 1.2.3, j: 'yes', k: "
      "\"12\","
      " l: !!str 5, m: ~, o: 'null', p: 15s, q: -9223372036854775808}");
  CHECK(root["a"].Bool(false));
  CHECK_FALSE(root["b"].Bool(true));
  CHECK(root["c"].Int(0) == 31);
  CHECK(root["d"].Int(0) == 8);
  CHECK(root["e"].Int(0) == 1000);
  CHECK(root["f"].Int(0) == 1000);
  CHECK(root["g"].Number(0) == -2.5);
  CHECK(root["h"].String() == "2024-01-02");
  CHECK(root["i"].String() == "1.2.3");
  CHECK(root["j"].String() == "yes");
  CHECK(root["k"].String() == "12");
  CHECK(root["l"].String() == "5");
  CHECK_FALSE(root["m"].present());
  CHECK(root["o"].String() == "null");
  CHECK(root["p"].GoDuration({}) == std::chrono::seconds(15));
  CHECK(root["q"].Int(0) == std::numeric_limits<int64_t>::min());
  CHECK(root["missing"]["deeper"].Int(7) == 7);
  CHECK(root.status().ok());
}

TEST_CASE("a file with nothing in it is an absent field") {
  CHECK_FALSE(Root(GENERATE(as<std::string>(), "", "\n", "# note\n", "---\n", "---\n---\n")).present());
}

TEST_CASE("a wrong value names its line, its path and what was expected") {
  const auto name = [](const Field& root) { root["p"].Items()[1]["name"].String(); };
  CHECK(ReadError("p:\n- {}\n- x: 1\n  name: [a]", name) ==
        "f.yaml:4: p[1].name: expected a string, found a list");
  CHECK(ReadError("{\"p\": [{},\n{\n\"name\": 1234}]}", name) ==
        "f.yaml:3: p[1].name: expected a string, found a number; put it in quotes");
  CHECK_THAT(ReadError("p: [{}, {name: caf\xE9}]", name), HasSubstring("save the file as UTF-8"));

  const auto count = [](const Field& root) { root["n"].Int(0, 1, 9); };
  CHECK(ReadError("n: 10", count) == "f.yaml:1: n: expected a whole number from 1 to 9, found 10");
  CHECK_THAT(ReadError("n: '5'", count), HasSubstring("found the string \"5\""));
  CHECK_THAT(ReadError("n: 1.5", count), HasSubstring("found 1.5"));
  CHECK_THAT(ReadError("n: 18446744073709551617", count), HasSubstring("expected a whole number"));

  CHECK_THAT(ReadError("b: 'true'", [](const Field& root) { root["b"].Bool(false); }),
             HasSubstring("true or false"));
  CHECK_THAT(ReadError("d: 15", [](const Field& root) { root["d"].GoDuration({}); }),
             HasSubstring("such as 15s"));
  CHECK(ReadError("k: d", [](const Field& root) { root["k"].OneOf({"a", "b", "c"}); }) ==
        "f.yaml:1: k: expected a, b or c, found \"d\"");
  CHECK_THAT(ReadError("x: 1\nm: {}", [](const Field& root) { root["m"]["k"].Required(); }),
             HasSubstring("f.yaml:2: m.k: expected a value"));
  CHECK(ReadError("m:\n  a: 1\n  Name:", [](const Field& root) { root["m"].AllowOnly({"a", "name"}); }) ==
        "f.yaml:3: m: unknown field \"Name\"; did you mean \"name\"?");
}

TEST_CASE("the first error wins, and shows no string that may be a credential") {
  const Field root = Root("user: s3cret\nn: x");
  CHECK(root["user"]["token"].String("fallback") == "fallback");
  CHECK(root["n"].Int(4) == 4);
  CHECK(root.status().message() == "f.yaml:1: user: expected a map, found a string");
}

TEST_CASE("hidden keys are gone for the reader, whose errors still reach the document") {
  const Field root = Root("kind: K\nn: x");
  const Field rest = root.Without({"kind"});
  rest.AllowOnly({"n"});
  CHECK(root.status().ok());
  rest["n"].Int(0);
  CHECK_FALSE(root.status().ok());
}

TEST_CASE("broken syntax names its line and cause") {
  CHECK(SyntaxError("a: 1\nb: 2\na: 3") == "f.yaml:3: duplicate key \"a\", first on line 1");
  CHECK(SyntaxError("{\"a\": 1,\n\"a\": 1}") == "f.yaml:2: duplicate key \"a\", first on line 1");
  CHECK(SyntaxError("a: 1\n---\nb: 2") == "f.yaml:2: expected one document, found a second");
  CHECK_THAT(SyntaxError("a:\n\tb: 1"), HasSubstring("indent with spaces"));
  CHECK_THAT(SyntaxError("{\"a\": 1,\n\"b\": [2"), HasSubstring("f.yaml:2: not valid JSON"));
  CHECK_THAT(SyntaxError("a:\u00A01\nb: 2"), HasSubstring("line 1 has a no-break space"));
  CHECK_THAT(SyntaxError("```yaml\na: 1\n```"), HasSubstring("Markdown fence"));
  CHECK_THAT(SyntaxError("a: *nowhere"), HasSubstring("not valid YAML"));
  CHECK_THAT(SyntaxError("a: {{ .Values.name }}"), HasSubstring("unfilled"));
  CHECK_THAT(SyntaxError("a: &a [*a]"), HasSubstring("contains it"));
  CHECK_THAT(SyntaxError("a: {<<: 1}"), HasSubstring("merge key"));
  CHECK_THAT(SyntaxError(","), HasSubstring("not valid YAML"));
  CHECK_THAT(SyntaxError("z: 1\na: \"open\nb: 2\n"), HasSubstring("f.yaml:2: not valid YAML: a quote"));
  CHECK_THAT(SyntaxError("a: 'open\nb: 2\n"), HasSubstring("not valid YAML"));
}

TEST_CASE("nesting and alias expansion are bounded") {
  CHECK_THAT(SyntaxError(Repeated("[", 100'000) + Repeated("]", 100'000)), HasSubstring("levels deep"));
  CHECK_THAT(SyntaxError(Repeated("- ", 100'000)), HasSubstring("levels deep"));
  CHECK_THAT(SyntaxError(Repeated("{\"a\":", 100'000)), HasSubstring("levels deep"));
  std::string wide = "a0: &a0 [x]\n";
  std::string deep = wide;
  for (int level = 1; level < 200; ++level) {
    wide += Cat("a", level, ": &a", level, " [", Repeated(Cat("*a", level - 1, ", "), 9), "x]\n");
    deep += Cat("a", level, ": &a", level, " [*a", level - 1, "]\n");
  }
  CHECK_THAT(SyntaxError(wide), HasSubstring("counting what aliases repeat"));
  CHECK_THAT(SyntaxError(deep), HasSubstring("levels deep"));
}

TEST_CASE("any jumble of syntax parses or gets an error with a line") {
  const std::vector<std::string> pieces = {"{",  "}",    "[",     "]",     ",", ": ",  "- ", "? ",
                                           "\n", "\n  ", "\t",    "\"",    "'", "&a ", "*a", "<<",
                                           "a",  "1",    "---\n", "...\n", "|", "!!",  "%",  "#"};
  std::mt19937 random(GENERATE(1U, 2U));
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (size_t count = random() % 12; count > 0; --count) text += pieces[random() % pieces.size()];
    const std::string error = SyntaxError(text);
    CAPTURE(text);
    REQUIRE((error.empty() || error.starts_with("f.yaml:")));
  }
}

}  // namespace
}  // namespace muster::test
