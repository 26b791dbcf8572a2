# Writes ordinal_data.csv, which is synthetic, and R's results on it to ordinal_expected.csv.
# Run it in this directory: Rscript ordinal.R. It needs the packages ordinal and psych.
library(ordinal)

set.seed(1)
studies <- 60
data <- expand.grid(rater = c("A", "B", "C", "D"), study_id = seq_len(studies))
data$score <- round(rnorm(studies), 4)[data$study_id]
data$words <- sample(10:80, studies, replace = TRUE)[data$study_id]
data$site <- sample(c("north", "south"), studies, replace = TRUE)[data$study_id]
noise <- qlogis(pnorm(sqrt(0.5) * (rnorm(studies)[data$study_id] + rnorm(nrow(data)))))
quality <- data$score + 0.3 * as.integer(data$rater) - 0.01 * data$words + noise
data$level <- findInterval(quality, c(-1.5, -0.3, 0.7, 2))
write.csv(data, "ordinal_data.csv", row.names = FALSE)

data$ordered <- factor(data$level, ordered = TRUE)
model <- clm(ordered ~ scale(score) + scale(words) + site + rater, data = data)
without <- clm(ordered ~ scale(words) + site + rater, data = data)
cut <- glm(I(level > 1) ~ scale(score) + scale(words) + site + rater, binomial, data)
icc <- psych::ICC(matrix(data$level, ncol = 4, byrow = TRUE), lmer = FALSE)$results$ICC[2]

write.csv(
  data.frame(
    term = c(names(coef(model)), "log_likelihood", "log_likelihood_gain", "slope_at_cut", "icc"),
    estimate = c(coef(model), logLik(model), logLik(model) - logLik(without), coef(cut)[2], icc)
  ),
  "ordinal_expected.csv", row.names = FALSE
)
