#include "base/text.hpp"

#include "base/decode_text.hpp"
#include "support/helpers.hpp"

namespace infermeter {

TEST(Text, NumbersMustBeWhole) {
  EXPECT_EQ(parse_int(" +12 "), 12);
  EXPECT_EQ(parse_int("9223372036854775807"), INT64_MAX);
  for (const char* bad : {"", "1x", "1.0", "+-1", "9223372036854775808"}) {
    EXPECT_FALSE(parse_int(bad)) << bad;
  }
}

TEST(Text, FiguresKeepThreeDigitsAcrossUnits) {
  EXPECT_EQ(format_ms(0.001234), "1.23 us");
  EXPECT_EQ(format_ms(0.9997), "1.00 ms");
  EXPECT_EQ(format_ms(9.996), "10.0 ms");
  EXPECT_EQ(format_ms(123456), "123 s");
  EXPECT_EQ(format_count(12345), "12.3k");
  EXPECT_EQ(format_bytes(1.5 * bytes_per_mb), "1.50 MB");
}

TEST(Text, ControlCharactersCannotReachTheTerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff é"), "a\\x1b[2J\\x0a\\xff é");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("a\u202e\u2066\u200f"), "a\\u202e\\u2066\\u200f");
  EXPECT_EQ(printable("\u0645\u200c\u062e"), "\u0645\u200c\u062e");
  EXPECT_EQ(printable_document("\"\xc2\x9b\x7f\"\n"), "\"\\u009b\\u007f\"\n");
  EXPECT_EQ(shorten("ééééééééé", 6), "éé..éé");
}

TEST(Text, WidthIsInColumnsOfATerminal) {
  EXPECT_EQ(text_width("模型.onnx"), 9);
  EXPECT_EQ(text_width("e\u0301\U0001F600"), 3);
  EXPECT_EQ(shorten("一二三四五六七八", 9), "一..七八");
  EXPECT_EQ(shorten("ae\u0301cde\u0301fg", 6), "ae\u0301..fg");
}

TEST(Text, ShellQuotingKeepsTextText) {
  EXPECT_EQ(shell_quote("a/b.onnx"), "a/b.onnx");
  EXPECT_EQ(shell_quote("it's $(x)"), "'it'\\''s $(x)'");
  EXPECT_EQ(shell_quote(""), "''");
}

TEST(Text, FilesDecodeFromCommonEncodings) {
  using namespace std::string_view_literals;
  EXPECT_EQ(decode_text("\xEF\xBB\xBFé"), "é");
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\x00\x3D\xD8\x00\xDE"sv), "é😀");
  EXPECT_EQ(decode_text("\xFE\xFF\x00\xE9"sv), "é");
  EXPECT_TRUE(throws([] { decode_text("\xFF\xFE\x3D\xD8"sv); }, "UTF-16 text is damaged"));
}

TEST(Text, NoOtherEncodingIsGuessed) {
  EXPECT_EQ(decode_text("1,\xE9 \x80"), "1,\xE9 \x80");
  EXPECT_TRUE(is_utf8("é猫😀"));
  // Windows-1252, GBK, an overlong form and a surrogate.
  for (const char* text : {"caf\xE9", "\xB9\xB7", "\xC0\x80", "\xED\xA0\x80"})
    EXPECT_TRUE(throws([&] { check_utf8(text, "it"); }, "save the file as UTF-8"));
  EXPECT_EQ(printable("\xED\xA0\x80"), "\\xed\\xa0\\x80");
  EXPECT_EQ(shorten("\xB9\xB7\xB9\xB7\xB9", 4), "\xB9..\xB9");
}

}  // namespace infermeter
