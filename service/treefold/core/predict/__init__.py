"""Predictions and SHAP values from finished trees."""
