#include "log/privacy/redaction.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace clprof::log {
namespace {

using BeforeAndAfter = std::initializer_list<std::pair<std::string, std::string>>;

void expect_source(Language language, BeforeAndAfter examples) {
  for (const auto& [before, after] : examples) {
    EXPECT_EQ(redacted_source(before, language), after) << before;
    EXPECT_EQ(redacted_source(after, language), after);
  }
}

TEST(Redaction, Python) {
  expect_source(Language::python,
                {{"y = f(x, 2)[0]", "y = f(x, 2)[0]"},
                 {R"(f("a", n, 'b')  # it's "c")", R"(f("…", n, "…"))"},
                 {R"(f("a # b \" c", r'\\', x))", R"(f("…", r"…", x))"},
                 {R"(f(f"{d["key"]} {{ {x:'>{w}}", y))", R"(f(f"…", y))"},
                 {R"(f(rf"\{d["key"]}", y))", R"(f(rf"…", y))"},
                 {R"(x if"{" else "b")", R"(x if"…" else "…")"},
                 {"  f('''a\nb ' \"\nc''', x)\ng()", "  f(\"…\"\n   \"…\"\n   \"…\", x)\ng()"},
                 {"f('a\\\r\nb')\r\ng()", "f(\"…\"\n \"…\")\r\ng()"},
                 {"f('never closed\ng()", "f(\"…\"\ng()"},
                 {"# only this\ng()", "\ng()"}});
}

TEST(Redaction, CompiledLanguages) {
  expect_source(compiled_language("/src/a.cu"),
                {{R"(f("a//b", '"', 1'000'000, n); // c)", R"(f("…", "…", 1'000'000, n);)"},
                 {"int /* a */x; /* b\n\"c */ f(x / 2);", "int x;\n f(x / 2);"},
                 {"f(R\"k(a)\"\nb)k\", u8'c');", "f(R\"…\"\n \"…\", u8\"…\");"},
                 {R"(f(r#"a"b"#, `c`))", R"(f(r#"…"#, "…"))"}});
  expect_source(compiled_language("a.F90"), {{R"(call f('it''s', "a\", n) ! b)", R"(call f("…", "…", n))"},
                                             {"call f('a&\n&b', n)", "call f(\"…\"\n \"…\", n)"}});
  expect_source(compiled_language("a.f"),
                {{"C it's\n      call f('a\n     &b')", "\n      call f(\"…\"\n       \"…\")"}});
}

TEST(Redaction, ALineWithoutItsFile) {
  for (const auto& [before, after] :
       BeforeAndAfter{{R"(f(x, "cut sho)", R"(f(x, "…")"},
                      {R"(Program(context, """kernel)", R"(Program(context, "…")"},
                      {R"(password=abc""").build())", R"("…").build())"},
                      {R"(the end ''', x))", R"("…", x))"},
                      {R"("…").build())", R"("…").build())"}})
    EXPECT_EQ(redacted_line(before, Language::python), after);
  EXPECT_EQ(redacted_line("call f(n)", Language::fixed_fortran), "call f(n)");
}

TEST(Redaction, OrdinaryCommandsStayAsTheyAre) {
  for (const char* line :
       {"python3 train.py --max-tokens 512 --tokenizer gpt2 --key-size=64",
        "python3 train.py --num_key_value_heads 8 --pin-memory",
        "./solver --password-file /run/pw --no-auth --steps 5 --monkey 3 -c config.yaml model.lr=1e-4",
        "/nix/store/0c7c96gikmzv87i7lv3vq5s1cmfjd6zf-app/bin/app --model ResNet50ImageNetPretrainedV2",
        "python -m app -c it's --url https://example.org:8080/data sk-learn_baseline_of_2024",
        R"(app --title="a b" 'c d' "")"})
    EXPECT_EQ(redacted_command(line), line);
}

TEST(Redaction, SecretsInACommand) {
  const std::string digits = "0123456789abcdef", tokens = "app ghp_" + digits + " --id=" + digits + digits;
  for (const auto& [before, after] : BeforeAndAfter{
           {"app --api-key=abc --password abc -token abc -n 2", "app --api-key=… --password … -token … -n 2"},
           {"HF_TOKEN='a b' app db.password=abc -DauthKey=abc", "HF_TOKEN=… app db.password=… -DauthKey=…"},
           {"app --db=postgres://me:a@b/c@host/db", "app --db=postgres://…@host/db"},
           {"app https://host/a?sig=abc&x=1 b", "app https://host/a?… b"},
           {"app -H Authorization: Bearer abc x", "app -H Authorization: … … x"},
           {R"(app '{"n": 1, "secret": "abc"}' x)", R"(app '{"n": 1, "secret":…' x)"},
           {tokens, "app … --id=…"},
           {"app aB3dE5gH7jK9mN1pQ3sT5vW7yZ", "app …"},
           {R"(sh -c "app --secret abc" x)", R"(sh -c "app --secret …" x)"},
           {R"(python3 -X dev -uc f('abc', 1) # abc)", R"(python3 -X dev -uc f("…", 1))"},
           {R"(python -c 'f("abc")' --pwd abc)", R"(python -c 'f("…")' --pwd …)"}}) {
    EXPECT_EQ(redacted_command(before), after);
    EXPECT_EQ(redacted_command(after), after);
  }
}

TEST(Redaction, AWordIsHiddenWholeWhateverItHolds) {
  const std::vector<std::string_view> words{"python",      "-c",  "f('a b')\n# c\ng()", "--password", "d e",
                                            "--token=f g", "last"};
  const std::string redacted = redacted_command(words);
  EXPECT_EQ(redacted, R"(python -c f("…") g() --password … --token=… last)");
  EXPECT_EQ(redacted_command(redacted), redacted);
}

TEST(Redaction, AnyTextKeepsItsLines) {
  constexpr std::string_view kLetters = "\"'`\\\n\r {}():=@?#/*!&-fRr1c";
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string text(random() % 24, ' ');
    for (char& letter : text) letter = kLetters[random() % kLetters.size()];
    for (const Language language :
         {Language::python, Language::c, Language::fortran, Language::fixed_fortran})
      ASSERT_EQ(std::ranges::count(redacted_source(text, language), '\n'), std::ranges::count(text, '\n'));
    ASSERT_TRUE(redacted_command("app --token=abc " + text).starts_with("app --token=…")) << text;
  }
}

}  // namespace
}  // namespace clprof::log
