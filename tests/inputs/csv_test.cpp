#include "inputs/files.hpp"

namespace infermeter {

using enum ElementType;

class CsvData : public DataSetTest {
 protected:
  DataSet table(std::string_view text, int64_t size = 2, const std::string& column = "") {
    return open({save("data.csv", text), "", column}, {size});
  }
  testing::AssertionResult fails(std::string_view text, std::string_view part) {
    return throws([&] { table(text).check_labels(9); }, part);
  }
};

TEST_F(CsvData, TheLabelColumnIsFoundByTitleOrByItsValues) {
  for (const char* text :
       {"a,Label,b\n0.5,1,2\n3,0,4.5\n", "y,a,b\n1,0.5,2\n0,3,4.5\n", "0.5,2,1\n3,4.5,0\n",
        "file,a,b,class\np,0.5,2,1\nq,3,4.5,0\n", "1,0.5,2\n0,3,4.5\n",
        "a,b,kind\n0.5,2,dog\n3,4.5,cat\n", "dog,0.5,2\ncat,3,4.5\n",
        ",0,1,2\n0,0.5,2,1\n1,3,4.5,0\n", "Id,a,b,ok\n7,0.5,2,True\n8,3,4.5,False\n",
        "# a b label\n5e-1 2 1\n3  4.5 0\n", "0,5;2;1\n3;4,5;0\n",
        "x0,x1,kind\n0.5,2,1\n3,4.5,0\n"}) {
    const DataSet data = table(text);
    EXPECT_EQ(values(data), (Values{0.5, 2, 3, 4.5})) << text;
    EXPECT_EQ(labels(data), (Ints{1, 0})) << text;
  }
  EXPECT_EQ(labels(table("7,9,0\n2,8,0\n")), (Ints{7, 2}));
  EXPECT_TRUE(fails("1,2,3\n4,5,6\n", "both the first and the last could hold the labels"));
  EXPECT_EQ(labels(table("1,2,3\n4,5,6\n", 2, "2")), (Ints{2, 5}));
  EXPECT_EQ(labels(table("p,q,label\n1,2,3\n4,5,6\n", 2, "P")), (Ints{1, 4}));
  EXPECT_TRUE(throws([&] { table("p,q,r\n1,2,3\n", 2, "s"); }, "one of 'p', 'q', 'r'"));
}

TEST_F(CsvData, TitlesIdsAndNumbersDoNotMislead) {
  for (const char* text :
       {"label,id,a,b\n1,7,0.5,2\n0,8,3,4.5\n", "a,b,row_id,label\n0.5,2,7,1\n3,4.5,8,0\n",
        "x_9,x_10,label\n0.5,2,1\n3,4.5,0\n", "f1,label,f0\n0.5,1,2\n3,0,4.5\n",
        "x,y,class\n0.5,2,1\n3,4.5,0\n", "Samples, label, March\na,b,label\n0.5,2,1\n3,4.5,0\n",
        "\x81|a|b|label\n0.5|2|1\n3|4.5|0\n"}) {
    const DataSet data = table(text);
    EXPECT_EQ(values(data), (Values{0.5, 2, 3, 4.5})) << text;
    EXPECT_EQ(labels(data), (Ints{1, 0})) << text;
  }
  EXPECT_TRUE(fails("Class, size, mass\na,b,c\n0.5,2,1\n3,4.5,0\n", "both read like a header"));
  EXPECT_TRUE(fails("NA,NA,1\n0.5,2,1\n3,4.5,0\n", "line 1 has 'NA'"));
}

TEST_F(CsvData, AFeatureThatLooksLikeTheLabelsIsAskedAbout) {
  const std::string rows = "0.5,1,0\n1.5,2,1\n2.5,1,1\n3.5,2,0\n";
  for (const std::string header :
       {"fare,class,survived\n", "fare,label,target\n", "fare,survived,sex\n"}) {
    EXPECT_TRUE(fails(header + rows, "could both hold the labels; pass --label-column")) << header;
    EXPECT_EQ(labels(table(header + rows, 2, "3")), (Ints{0, 1, 1, 0}));
  }
  EXPECT_EQ(labels(table("fare,sex,class\n" + rows)), (Ints{0, 1, 1, 0}));
}

TEST_F(CsvData, ColumnsInAnOrderThatSomeoneChoseStayInIt) {
  const auto fed = [&](const std::string& titles) {
    return values(table(titles + ",label\n0.5,1.5,2.5,3.5,0\n4.5,5.5,6.5,7.5,1\n", 4));
  };
  for (const char* titles :
       {"t-4,t-3,t-2,t-1", "lag_4,lag_3,lag_2,lag_1", "4000,3998,3996,3994", "-2,-1,0,1",
        "nm400.0,nm400.25,nm400.5,nm400.75", "age,sales_2024,sales_2023,z", "B4,B3,B2,B8",
        "p0_0,p1_0,p0_1,p1_1", "v1.8,v1.9,v1.10,v1.11", "age,m1,m10,m2", "t-1,t0,t1,t2"})
    EXPECT_EQ(fed(titles), (Values{0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5})) << titles;
  for (const char* titles : {"x1,x10,x2,x3", "X.1,X.10,X.2,X.3", "ch0,ch3,ch1,ch2",
                             "r1c1,r1c10,r1c2,r1c3", "f1.5,f10.5,f2.25,f2.5"}) {
    EXPECT_EQ(fed(titles), (Values{0.5, 2.5, 3.5, 1.5, 4.5, 6.5, 7.5, 5.5})) << titles;
  }
}

TEST_F(CsvData, TheNumberedHeaderOfPandasIsNoSample) {
  EXPECT_EQ(table("0,1,0\n0.5,2.0,1\n3.0,4.5,0\n1.0,1.5,1\n").size(), 3);
  const std::string whole = save("x.csv", "0,1\n5,7\n6,2\n");
  EXPECT_EQ(values(open({whole, save("y.csv", "1\n0\n")}, {2})), (Values{5, 7, 6, 2}));
  const DataSet data = open({whole, save("y.csv", "1\n0\n1\n")}, {2});
  EXPECT_EQ(data.size(), 3);
  data.check_beyond_doubt();
  EXPECT_TRUE(throws([&] { open({whole, save("y.csv", "0\n1\n0\n")}, {2}).check_beyond_doubt(); },
                     "could be a header or a sample"));
}

TEST_F(CsvData, NeedsNoLabelsAndKeepsItsFirstRow) {
  for (const char* text : {"0,1,2\n3,4,5\n", "x,y,z\n0,1,2\n3,4,5\n"}) {
    const DataSet data = table(text, 3);
    EXPECT_EQ(values(data), (Values{0, 1, 2, 3, 4, 5}));
    EXPECT_FALSE(data.has_labels());
  }
}

TEST_F(CsvData, ColumnsNamedAfterInputsFeedThoseExactly) {
  const DataSet data = open_for(
      {save("a.csv",
            "ids_0,note,city,ids_1,age,target\n9007199254740993,a,\"Nice, F\",-2,1.5,1\n")},
      {{"age", float32, {1}}, {"city", string, {1}}, {"ids", int64, {2}}, {"state", float32, {4}}});
  const TensorMap sample = data.read(Ints{0});
  EXPECT_EQ(sample.size(), 3);
  EXPECT_EQ(to_ints(sample.at("ids")), (Ints{9007199254740993, -2}));
  EXPECT_EQ(sample.at("city").strings.at(0), "Nice, F");
  EXPECT_EQ(values(data, "age"), Values{1.5});
  EXPECT_TRUE(warns(data, "for no input: 'note'"));
  EXPECT_TRUE(
      throws([&] { open_for({save("b.csv", "1\n300\n")}, {{"x", uint8, {1}}}); }, "line 2"));
}

TEST_F(CsvData, OrdinaryVariationsGiveTheSameSamples) {
  Random random(3);
  const auto sometimes = [&](const std::string& text) {
    return random.integer(0, 1) == 0 ? text : "";
  };
  for (int trial = 0; trial < 300; ++trial) {
    const std::string separator(1, ",;\t"[random.integer(0, 2)]);
    const std::string gap = separator + sometimes(" ") + sometimes(separator);
    const std::string end = sometimes(separator) + std::vector{"\n", "\r\n", "\r"}[trial % 3];
    const std::string mark = sometimes("\"");
    const auto row = [&](const std::vector<std::string>& cells) {
      return join({mark, join(cells, join({mark, gap, mark}, "")), mark, end, sometimes(end)}, "");
    };
    std::string text = sometimes("Flowers" + end) + sometimes(row({"a", "b", "Class"}));
    text += row({"0.5", "-2.25", "1"}) + row({"3.5", "4", "0"});
    if (separator == ";" && trial % 2 == 0) text = replace_all(text, ".", ",");
    std::string bytes = sometimes("\xEF\xBB\xBF") + text;
    if (trial % 5 == 0) {
      bytes = "\xFF\xFE";
      for (const char c : text) bytes += {c, 0};
    }
    const DataSet data = table(trial % 7 == 0 ? gzipped(bytes) : bytes);
    ASSERT_EQ(values(data), (Values{0.5, -2.25, 3.5, 4})) << text;
    ASSERT_EQ(labels(data), (Ints{1, 0})) << text;
  }
}

TEST_F(CsvData, ABadRowIsNamedByItsLine) {
  const std::string good = "a,b,label\n1.5,2,0\n\n2.5,3,1\n";
  EXPECT_TRUE(fails(good + "1,x,0\n", "line 5 has 'x', which is not a number, in column 2 ('b')"));
  EXPECT_TRUE(fails(good + "1,,0\n", "line 5 has no value in column 2"));
  EXPECT_TRUE(fails(good + "1,nan,0\n", "line 5 has NaN"));
  EXPECT_TRUE(fails(good + "1,2\n", "line 5 has 2 values, but the table has 3 columns"));
  EXPECT_TRUE(fails(good + "1,2,3,4\n", "line 5 has a value outside"));
  EXPECT_TRUE(fails(good + "1,2,-1\n", "line 5 has the label -1"));
  EXPECT_TRUE(fails(good + "1,\"2,0\n", "line 5 opens a quote"));
  EXPECT_TRUE(fails("1.5,x,0\n1.5,2,1\n2.5,2,1\n", "line 1 has 'x'"));
  EXPECT_TRUE(fails("n/a,2,cat\n1.5,2,dog\n2.5,2,cat\n", "line 1 has 'n/a'"));
  EXPECT_TRUE(fails("1.5,0\n1.5,2,1\n2.5,2,1\n", "line 1 has 2 values"));
  EXPECT_TRUE(fails("a;b;y\n0,5;1,5;0\n1.234;2;1\n", "line 3 has '1.234', whose point"));
  EXPECT_TRUE(fails("a,b,label\n", "no samples"));
  EXPECT_TRUE(fails("1,2,3,4\n", "4 columns, which fit none of the inputs, 'x' (2)"));
}

// A word in GBK, and one in Windows-1252.
constexpr std::array legacy_words = {"\xB9\xB7", "caf\xE9"};

TEST_F(CsvData, TheNumbersOfAFileInAnotherEncodingRead) {
  for (const std::string word : legacy_words) {
    const DataSet data = table(replace_all("@\n@;a;@2;label\n@;0,5;2;1\n@;3;4,5;0\n", "@", word));
    EXPECT_EQ(values(data), (Values{0.5, 2, 3, 4.5}));
    EXPECT_EQ(labels(data), (Ints{1, 0}));
  }
}

TEST_F(CsvData, NumbersMayBePaddedWithTheNoBreakSpaceOfWindows1252) {
  const DataSet data = table(replace_all("a;b;label\n@0,5;2@;1\n3;@4,5@;0@\n@\n", "@", "\xA0"));
  EXPECT_EQ(values(data), (Values{0.5, 2, 3, 4.5}));
  EXPECT_EQ(labels(data), (Ints{1, 0}));
}

TEST_F(CsvData, TextThatIsNeededMustBeUtf8) {
  const std::string advice = "is not UTF-8; save the file as UTF-8";
  for (const std::string word : legacy_words) {
    const std::string named = "a,b,label\n0.5,2,cat\n3,4.5," + word + "\n";
    EXPECT_EQ(values(table(named)), (Values{0.5, 2, 3, 4.5})) << "calibration needs no labels";
    EXPECT_TRUE(fails(named, "data.csv': line 3 has the label"));
    EXPECT_TRUE(fails(named, advice));
    const std::string titled = "a,b," + word + "\n0.5,2,1\n3,4.5,0\n";
    EXPECT_TRUE(throws([&] { table(titled, 2, "狗"); }, advice));
    const auto feed = [&](const std::string& text, const SampleSpec& input) {
      return [&, text, input] { open_for({save("b.csv", text)}, {{"a", float32, {1}}, input}); };
    };
    EXPECT_TRUE(throws(feed(titled, {"狗", float32, {1}}), advice));
    EXPECT_TRUE(throws(feed("a,b\n1," + word + "\n", {"b", string, {1}}), advice));
  }
}

TEST_F(CsvData, DamageIsRefusedOrGivesWholeSamples) {
  const auto read = [&](const std::string& text) {
    const DataSet data = table(text);
    EXPECT_EQ(std::ssize(values(data)), 2 * data.size()) << text;
  };
  for (const char* text : {"Title\n\"a\";b;label\n0,5;2;cat\n3;4,5;dog\n", "1 0.5 2\n0 3 4.5\n"})
    EXPECT_GT(count_refusals(text, read), 100);
}

}  // namespace infermeter
