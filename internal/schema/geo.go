package schema

import (
	"strings"

	"pplproxy/internal/value"
)

// geoPoints converts any of the ways to write one point or several.
func geoPoints(v value.Value) value.Value {
	switch v.Kind() {
	case value.String:
		return parsePoint(strings.TrimSpace(v.Text()))
	case value.Struct:
		if coordinates := v.At("coordinates"); !coordinates.IsNull() {
			return geoPoints(coordinates)
		}
		if hash := v.At("geohash"); !hash.IsNull() {
			return geoPoints(hash)
		}
		return point(v.At("lat"), v.At("lon"))
	case value.Array:
		items := v.Items()
		if len(items) >= 2 && items[0].Kind().IsNumeric() {
			return point(items[1], items[0])
		}
		points := make([]value.Value, len(items))
		for i, item := range items {
			points[i] = geoPoints(item)
		}
		return value.OfArray(points)
	}
	return value.Null
}

func point(lat, lon value.Value) value.Value {
	lat, hasLat := value.AsNumber(lat)
	lon, hasLon := value.AsNumber(lon)
	if !hasLat || !hasLon {
		return value.Null
	}
	return value.OfGeoPoint(lat.Double(), lon.Double())
}

// parsePoint reads "lat,lon", "POINT (lon lat)" or a geohash.
func parsePoint(text string) value.Value {
	if parts := strings.Split(text, ","); len(parts) > 1 {
		return point(value.OfString(parts[0]), value.OfString(parts[1]))
	}
	if _, inside, ok := strings.Cut(strings.TrimSuffix(text, ")"), "("); ok {
		if parts := strings.Fields(inside); len(parts) > 1 {
			return point(value.OfString(parts[1]), value.OfString(parts[0]))
		}
		return value.Null
	}
	return parseGeohash(text)
}

// parseGeohash returns the south-west corner of the cell, as the cluster does.
func parseGeohash(hash string) value.Value {
	const alphabet, longest = "0123456789bcdefghjkmnpqrstuvwxyz", 12
	corner, size, axis := [2]float64{-180, -90}, [2]float64{360, 180}, 0
	for _, c := range hash[:min(len(hash), longest)] {
		digit := strings.IndexRune(alphabet, c)
		if digit < 0 {
			return value.Null
		}
		for bit := 4; bit >= 0; bit-- {
			size[axis] /= 2
			corner[axis] += size[axis] * float64(digit>>bit&1)
			axis = 1 - axis
		}
	}
	if hash == "" {
		return value.Null
	}
	return value.OfGeoPoint(corner[1], corner[0])
}
