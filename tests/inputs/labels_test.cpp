#include "inputs/files.hpp"

namespace infermeter {

using namespace std::string_literals;

class LabelFiles : public DataSetTest {
 protected:
  DataSet with_labels(std::string_view bytes) {
    return open({save("x.npy", npy_file(counting({3, 2}))), save("labels", bytes)}, {2});
  }
  testing::AssertionResult fails(std::string_view bytes, std::string_view part) {
    return throws([&] { with_labels(bytes).check_labels(3); }, part);
  }
};

TEST_F(LabelFiles, EveryFormGivesTheSameLabels) {
  const Ints wanted = {2, 0, 1};
  for (const std::string& bytes :
       {npy_file(make_int_list(wanted)), npy_file(floats({3, 1}, {2, 0, 1})),
        npy_file(floats({3, 3}, {0, 0, 1, 1, 0, 0, 0, 1, 0})), npy_file("|S1", {3}, "201"),
        gzipped(idx_file(make_int_tensor(ElementType::uint8, {3}, wanted))), "2\n0\n1"s,
        "\xEF\xBB\xBF"
        "digit\r\n2.0\r\n\r\n0.0\r\n1.0\r\n"s,
        "0 2\n1 0\n2 1\n"s, "1\t2\n2\t0\n3\t1\n"s, "id,note,Label\n4,c,2\n7,b,0\n9,a,1\n"s,
        ",0\n0,2\n1,0\n2,1\n"s, "0,0,1\n1,0,0\n0,1,0\n"s, "2.0e+00\n0.0e+00\n1.0e+00\n"s,
        "\xFF\xFE"
        "2\0\n\0"
        "0\0\n\0"
        "1\0"s}) {
    const DataSet data = with_labels(bytes);
    EXPECT_EQ(labels(data), wanted) << printable(bytes);
    EXPECT_TRUE(data.class_names().empty());
    data.check_labels(3);
  }
}

TEST_F(LabelFiles, NamesAreNumberedInSortedOrder) {
  for (const std::string& bytes : {"sea lion\nant\nbee\n"s, "0 fox\n1 ant\n2 bee\n"s,
                                   "label\nfox\nant\nbee\n"s, npy_file("|S3", {3}, "foxantbee")}) {
    const DataSet data = with_labels(bytes);
    EXPECT_EQ(labels(data), (Ints{2, 0, 1})) << printable(bytes);
    EXPECT_EQ(data.class_names().at(1), "bee");
  }
}

TEST_F(LabelFiles, ANameIsOneClassInEitherUnicodeForm) {
  EXPECT_EQ(labels(with_labels("caf\u00E9\ntea\ncafe\u0301\n")), (Ints{0, 1, 0}));
}

TEST_F(LabelFiles, AHeaderOfZeroIsToldByTheCountOrByTheRest) {
  for (const char* text : {"0\n2\n0\n1\n", "0\n2.0\n0.0\n1.0\n", "0\nfox\nant\nbee\n"})
    EXPECT_EQ(labels(with_labels(text)), (Ints{2, 0, 1})) << text;
  EXPECT_EQ(labels(with_labels("0\n2\n1\n")), (Ints{0, 2, 1}));
}

TEST_F(LabelFiles, JoinTheSamplesByTheirIds) {
  for (const char* samples :
       {"a,id,b\n0.5,30,1\n2,10,3\n4,20,5\n", "PassengerId,a,b\n30,0.5,1\n10,2,3\n20,4,5\n",
        "{\"id\": 30, \"x\": [0.5, 1]}\n{\"id\": 10, \"x\": [2, 3]}\n{\"id\": 20, \"x\": [4, "
        "5]}\n"}) {
    const std::string path = save("samples", samples);
    const DataSet data =
        open({path, save("l", "kind,fold,id\n0,7,10\n1,7,20\n2,7,30\n1,7,40\n"), "kind"}, {2});
    EXPECT_EQ(values(data), (Values{0.5, 1, 2, 3, 4, 5}));
    EXPECT_EQ(labels(data), (Ints{2, 0, 1})) << samples;
    EXPECT_TRUE(warns(data, "left out 1 label"));
    EXPECT_TRUE(
        refuses({path, save("l", "id,label\n10,0\n20,1\n31,2\n")}, {2}, "no label for '30'"));
  }
}

TEST_F(LabelFiles, UnsortedIdsNeedAPartner) {
  for (const char* text :
       {"id,label\ns2,0\ns1,1\ns3,2\n", "id,label,split\n90,0,a\n14,1,a\n55,2,a\n",
        "label,clip,fold\n0,c9,1\n1,c2,1\n2,c4,1\n", "label,number\n0,2\n1,0\n2,1\n",
        R"({"names": ["b.png", "a.png", "c.png"], "labels": [0, 1, 2]})"})
    EXPECT_TRUE(fails(text, "the samples have no ids")) << text;
  for (const char* text :
       {"id,label\ns9,2\ns10,0\ns11,1\n", "id,label\ns1,2\ns10,0\ns2,1\n",
        "text,label\nso 1 said,2\nand 2 left,0\nno,1\n", "label,age\n2,61\n0,17\n1,40\n",
        "id,hash,label\n1,f3,2\n2,a9,0\n3,c1,1\n"})
    EXPECT_EQ(labels(with_labels(text)), (Ints{2, 0, 1})) << text;
}

TEST(ClassLists, ANumberCanBelongToTheName) {
  const ClassList list = parse_class_list("0 days\n1 day\n2 days\n");
  EXPECT_EQ(list.find("2 days"), 2);
  EXPECT_EQ(list.as_spelled_in({"1 day"}).names().back(), "2 days");
}

TEST(ClassLists, FindNamesAsPeopleSpellThem) {
  const ClassList list = parse_class_list(
      "\xEF\xBB\xBF"
      "0 Sea_lion\r\n1: n0144 tench\r\n\r\n2 007\r\n3 crane\r\n4 crane\r\n");
  EXPECT_EQ(list.size(), 5);
  EXPECT_EQ(list.find("sea lion"), 0);
  EXPECT_EQ(list.find("n0144"), 1);
  EXPECT_EQ(list.find("7"), 2);
  EXPECT_EQ(list.find("crane"), std::nullopt);
  EXPECT_EQ(list.find("sea"), std::nullopt);
}

TEST_F(LabelFiles, FaultsAreNamed) {
  EXPECT_TRUE(fails(npy_file("|S1", {3},
                             "a\xE9"
                             "b"),
                    "is not UTF-8"));
  EXPECT_TRUE(fails("0\n1\n", "3 samples, but"));
  EXPECT_TRUE(fails("0\n1\n", "holds 2 labels"));
  EXPECT_TRUE(fails("0\n7\n1\n", "sample 1 has the label 7, which is out of range"));
  EXPECT_TRUE(fails("1\n2\n3\n", "count from 1"));
  EXPECT_TRUE(fails("0\n-1\n1\n", "line 2 has the label -1"));
  EXPECT_TRUE(fails("0\n1\n2x\n", "line 3 has the label '2x'"));
  EXPECT_TRUE(fails("cat\ndog\nCat\n", "'Cat' and 'cat' seem to be one class"));
  EXPECT_TRUE(fails("0 1\n2 1\n1 1\n", "the id '1' after '2', and the samples have no ids"));
  EXPECT_TRUE(fails(npy_file(floats({3}, {0, 1, 0.5})), "sample 2 has the label 0.5"));
  EXPECT_TRUE(fails(npy_file(floats({3, 2}, {0, 1, 1, 1, 0, 1})), "sample 1 are not one-hot"));
  EXPECT_TRUE(fails(npy_file(counting({3, 2, 2})), "the labels are 3x2x2"));
}

TEST_F(LabelFiles, TargetsThatAreNoClassesStillLetTheSamplesBeRead) {
  const std::string targets = npy_file(floats({3}, {0, -0.5, 2}));
  const DataSet data =
      open({save("a.npz", npz_file({{"x", npy_file(counting({3, 2}))}, {"y", targets}}))}, {2});
  EXPECT_EQ(values(data).size(), 6);
  EXPECT_TRUE(throws([&] { data.check_labels(3); }, "sample 1 has the label -0.5"));
  EXPECT_TRUE(throws([&] { labels(data); }, "sample 1 has the label -0.5"));
}

}  // namespace infermeter
