"""The expert's interface, and the jobs that serve every application, each written once on beliefs."""
