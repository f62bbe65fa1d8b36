"""Terms, equations, the integrator, built-in systems and measures of chaos."""
