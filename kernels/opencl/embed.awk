# Writes a prt_cl_file for each file named on the command line; see sources.h.
# Comments and some spaces are left out, to keep the library small. Lines keep their numbers, for a compiler's messages.

function stem(path) {
    sub(/^.*[\/"]/, "", path)
    return path
}

function finish_file() {
    if (name != "")
        print ", {" includes "0}};"
}

function without_comments(line,    text, mark) {
    while ((mark = index(line, in_comment ? "*/" : "/*")) > 0) {
        if (!in_comment)
            text = text substr(line, 1, mark - 1) " "
        line = substr(line, mark + 2)
        in_comment = !in_comment
    }
    return in_comment ? text : text line
}

function quoted(line,    text, i, character) {
    for (i = 1; i <= length(line); i++) {
        character = substr(line, i, 1)
        text = text (index("\\\"?", character) ? "\\" : "") character
    }
    return "\"" text "\\n\""
}

BEGIN { print "#include \"kernels/opencl/sources.h\"" }

FNR == 1 {
    finish_file()
    name = FILENAME
    sub(/\.[a-z]*$/, "", name)
    name = stem(name)
    includes = ""
    print "const prt_cl_file prt_cl_file_" name " = {\"" name "\", \"#line 1 \\\"" name "\\\"\\n\""
}

/^#include "/ {
    sub(/\.[a-z]*".*$/, "")
    includes = includes "&prt_cl_file_" stem($0) ", "
    $0 = ""
}

{
    $0 = without_comments($0)
    gsub(/ +/, " ")
    sub(/^ /, "")
    gsub(/, /, ",")
    gsub(/; /, ";")
    gsub(/ = /, "=")
    gsub(/ [*] /, "*")
    gsub(/ [+] /, "+")
    gsub(/ < /, "<")
    gsub(/ [?] /, "?")
    gsub(/ : /, ":")
    print quoted($0)
}

END { finish_file() }
