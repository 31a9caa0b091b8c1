/* The string operators and their regular expressions. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(strings, concat_and_split)
{
    YIELDS("input x string[2,1] = a ''; input z string[2] = '' é; y = StringConcat(x, z); expect y string[2,2] = a aé "
           "'' é");
    YIELDS("input x string[3] = ' a \t b c ' ' ' ''; y, n = StringSplit(x) maxsplit=1;"
           "expect y string[3,2] = a 'b c' '' '' '' ''; expect n int64[3] = 2 0 0");
    YIELDS("input x string[] = --a----; y, n = StringSplit(x) delimiter='--'; expect y string[4] = '' a '' ''; expect "
           "n int64[] = 4");
}

Test(strings, normalizer_knows_more_than_ascii)
{
    YIELDS("input x string[1,4] = École Понедельник λόγος ⱥ; y = StringNormalizer(x) case_change_action='UPPER' "
           "stopwords=['éCOLE'];"
           "expect y string[1,3] = ПОНЕДЕЛЬНИК ΛΌΓΟΣ Ⱥ");
    YIELDS("input x string[2] = ȺŸ b; y = StringNormalizer(x) case_change_action='LOWER' is_case_sensitive=1 "
           "stopwords=['B'];"
           "expect y string[2] = ⱥÿ b");
    YIELDS("input x string[1] = a; y = StringNormalizer(x) stopwords=['a']; expect y string[1] = ''");
    STOPS(INVALID_INPUT, "not UTF-8", "input x string[1] = a\xC3; y = StringNormalizer(x); output y");
}

Test(strings, regular_expressions)
{
    /* A pattern, a text that matches it, and one that does not. */
    static const char *const cases[][3] = {
        {"", "", "a"},
        {"a|bc|", "bc", "ab"},
        {"(ab|c)*d", "abcabd", "abd!"},
        {"a{2,3}", "aaa", "aaaa"},
        {"(a|b){2,}", "abab", "a"},
        {"a{0}b??", "b", "a"},
        {"a{,2}", "a{,2}", "aa"},
        {"(a*)*b", "aab", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"},
        {"[^a-c\\d]+", "xé", "x1"},
        {"[]a-]+", "]-a", "b"},
        {"[[:upper:][:^alnum:]]+", "A!", "Aa"},
        {"[\\W]\\S\\w\\s", "!a_ ", "aa_ "},
        {".", "é", "\n"},
        {"(?s).", "\n", "ab"},
        {"(?i:é[a-c])d", "ÉBd", "ÉBD"},
        {"(?i)a(?-i)b", "Ab", "AB"},
        {"(?P<x>a)(?<y>b)(?:c)", "abc", "ab"},
        {"a\\b.*", "a b", "ab"},
        {"a\\B.", "ab", "a "},
        {"^a$\\n?", "a", "a\n"},
        {"(?m)a$\\n^b\\z", "a\nb", "ab"},
        {"\\x41\\x{e9}\\101\\t\\.", "AéA\t.", "AéA\tx"},
        {"\\Qa.*\\E+", "a.**", "ab"},
    };

    for (size_t i = 0; i < PRT_COUNT(cases); i++)
        GIVES("input x string[2] = '%s' '%s'; y = RegexFullMatch(x) pattern='%s'; expect y bool[2] = 1 0", cases[i][1],
              cases[i][2], cases[i][0]);
}

#define MATCH "input x string[1] = a; y = RegexFullMatch(x) pattern='%s'; output y"

Test(strings, bad_patterns_are_refused)
{
    static const char *const invalid[] = {"(a",     "a)",      "[a",    "[b-a]",  "[a-", "*a", "a**",
                                          "a{2,1}", "a{1001}", "(?=a)", "(?<!a)", "\\1", "\\", "\\xZ"};

    for (size_t i = 0; i < PRT_COUNT(invalid); i++)
        REFUSES(INVALID_MODEL, "the pattern has", MATCH, invalid[i]);
    REFUSES(UNSUPPORTED, "Unicode", MATCH, "\\p{Greek}");
    REFUSES(LIMIT_EXCEEDED, "too large", MATCH, "(a{1000}){1000}");
}

#define GRAMS(mode)                                                                                                 \
    "input x string[5] = a b a c b; y = TfIdfVectorizer(x) min_gram_length=1 max_gram_length=2 max_skip_count=1 "   \
    "pool_strings=['a','a','b','b','c'] ngram_counts=[0,1] ngram_indexes=[0,1,3] weights=[2.0,3.0,4.0] mode='" mode \
    "';"

Test(strings, tf_idf)
{
    YIELDS(GRAMS("TF") "expect y float32[4] = 2 2 0 1");
    YIELDS(GRAMS("IDF") "expect y float32[4] = 2 3 0 4");
    YIELDS(GRAMS("TFIDF") "expect y float32[4] = 4 6 0 4");
}
