# Writes the header that holds one backend's claims, from the PRT_CLAIM(FAMILY, function) lines of the files given.

BEGIN { FS = "[(), ]+" }

/^PRT_CLAIM\(/ {
    print "prt_claim_function " $3 ";"
    entries = entries ", \\\n    [PRT_FAMILY_" $2 "] = PRT_IF_BUILT(" $2 ", " $3 ")"
}

END { print "#define PRT_" toupper(backend) "_CLAIMS {[PRT_FAMILY_NONE] = NULL" entries "}" }
