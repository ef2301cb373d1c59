def wing(alpha, camber, roughness=1.0):
    if alpha + 100 * camber > 16:
        raise RuntimeError("stalled")
    lift = 0.11 * alpha + 10 * camber
    return {"CL": lift, "CD": 0.008 * roughness + 0.02 * lift**2}
