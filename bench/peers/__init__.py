"""PlumbRT measured beside other runtimes."""
